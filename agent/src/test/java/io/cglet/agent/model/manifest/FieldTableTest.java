package io.cglet.agent.model.manifest;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;

/** Holds fields.txt to the schema, and docs/fields.md to fields.txt. */
class FieldTableTest {
    private static final Path CHECKOUT = Path.of(System.getProperty("cglet.checkout"));
    private static final String MARK =
            "<!-- The rest of this page is generated from fields.txt. See contributing.md. -->\n";

    @Test
    void everyFieldIsSortedOnce() {
        Set<String> reached = FieldTable.paths().keySet();
        List<String> sorted = FieldTable.entries().stream()
                .filter(it -> it.value().isEmpty())
                .map(FieldTable.Entry::field)
                .toList();

        assertThat(reached.stream().filter(field -> !sorted.contains(field)))
                .as("fields of schema.json that need a row in fields.txt")
                .isEmpty();
        assertThat(FieldTable.entries().stream().filter(it -> !reached.contains(it.field())))
                .as("rows of fields.txt for fields that schema.json lacks, or that are below no field that is acted on")
                .isEmpty();
        assertThat(FieldTable.entries()).map(FieldTable.Entry::toString).doesNotHaveDuplicates();
    }

    @Test
    void aFieldWithoutEffectSaysWhy() {
        assertThat(FieldTable.rowsIn(FieldTable.LINES))
                .filteredOn(row -> (row.host() + row.cri()).contains("no effect"))
                .isNotEmpty()
                .noneMatch(row -> row.note().isEmpty());
    }

    @Test
    void thePageIsCurrent() throws IOException {
        String page = Files.readString(CHECKOUT.resolve("docs/fields.md"));
        assertThat(page).contains(MARK);
        String current = page.substring(0, page.indexOf(MARK)) + MARK + FieldsPage.tables();

        if (!page.equals(current)) {
            Path fresh = Files.writeString(
                    Files.createDirectories(CHECKOUT.resolve("agent/target")).resolve("fields.md"), current);
            throw new AssertionError(
                    "docs/fields.md differs from fields.txt; run: cp " + fresh + " " + CHECKOUT.resolve("docs"));
        }
    }
}
