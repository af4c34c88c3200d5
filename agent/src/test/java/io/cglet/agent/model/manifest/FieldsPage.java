package io.cglet.agent.model.manifest;

import java.util.ArrayList;
import java.util.List;

/** The part of docs/fields.md that is generated from the {@link FieldTable}. */
final class FieldsPage {
    private FieldsPage() {}

    static String tables() {
        StringBuilder page = new StringBuilder();
        List<String> rows = new ArrayList<>();
        for (String line : FieldTable.LINES) {
            if (FieldTable.isRow(line)) {
                rows.add(line);
            } else {
                page.append(table(FieldTable.rowsIn(rows))).append(line).append('\n');
                rows.clear();
            }
        }
        return page + table(FieldTable.rowsIn(rows));
    }

    /** It has a column for each runtime only if they differ. */
    private static String table(List<FieldTable.Row> rows) {
        if (rows.isEmpty()) {
            return "";
        }
        boolean differ = rows.stream().anyMatch(row -> !row.host().equals(row.cri()));
        StringBuilder table = new StringBuilder(
                differ
                        ? "| In | Fields | host | cri | Notes |\n|---|---|---|---|---|\n"
                        : "| In | Fields | Status | Notes |\n|---|---|---|---|\n");
        for (FieldTable.Row row : rows) {
            table.append("| %s | `%s` | %s |%s|\n"
                    .formatted(
                            String.join(", ", row.types()),
                            String.join("`, `", row.fields()),
                            differ ? row.host() + " | " + row.cri() : row.host(),
                            row.note().isEmpty() ? " " : " " + row.note() + " "));
        }
        return table.toString();
    }
}
