package io.cglet.agent.runtime.cri.image;

import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.cgroupfs.time.Moment;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** An image's id is its tag here, and all are of one repository. */
class ImageLedgerTest {
    private static final Login OWNER = new Login("reader", "sesame", "", "");
    private static final ImageName NAME = ImageName.parse("registry.test/app").orElseThrow();
    private static final Moment NOW = new Moment(0, 0);

    @TempDir
    Path folder;

    private final List<String> warnings = new ArrayList<>();
    private ImageLedger ledger;

    private void restart() throws IOException {
        ledger = new ImageLedger(folder.resolve("images.json"), warnings::add);
    }

    private static List<String> names(String id) {
        return List.of(NAME.repository() + ":" + id);
    }

    private boolean mayUse(String id, Login... logins) {
        return ledger.mayUse(id, names(id), List.of(logins));
    }

    private void pullPrivately(String id) throws IOException {
        ledger.begin(NAME, Set.of());
        ledger.pulled(id, Optional.of(OWNER), NOW);
        ledger.end(NAME);
    }

    private void settle(String... present) throws IOException {
        Map<String, List<String>> images = Stream.of(present).collect(Collectors.toMap(id -> id, id -> names(id)));
        ledger.settle(ledger.abandoned(), images);
    }

    private void spoil(String file, String how) throws IOException {
        if (how.equals("lost")) {
            Files.delete(folder.resolve(file));
        } else if (how.equals("damaged")) {
            Files.writeString(folder.resolve(file), "{\"version\": 1, \"da");
        }
    }

    @ParameterizedTest
    @CsvSource({"lost", "damaged"})
    void eitherFileCanGoTimeAndAgainAndNothingChanges(String how) throws IOException {
        restart();
        pullPrivately("private");

        for (String file : List.of("images.json", "images.json.copy", "images.json", "images.json")) {
            spoil(file, how);
            restart();

            assertThat(mayUse("private")).isFalse();
            assertThat(mayUse("private", OWNER)).isTrue();
            assertThat(mayUse("by-hand")).isTrue();
        }
        assertThat(warnings).hasSize(3).allMatch(it -> it.contains("restored from its copy"));
    }

    @ParameterizedTest
    @CsvSource({"damaged, damaged", "damaged, lost", "lost, damaged"})
    void withNoWholeFileEveryImageThatIsThereMustBePulledAgain(String first, String second) throws IOException {
        restart();
        pullPrivately("private");
        spoil("images.json", first);
        spoil("images.json.copy", second);

        restart();
        restart();
        assertThat(mayUse("private")).isFalse();
        settle("private", "public");
        restart();

        assertThat(mayUse("private")).isFalse();
        assertThat(mayUse("loaded-later")).isTrue();
        assertThat(ledger.idle(NOW)).as("what may be collected").isEmpty();
        ledger.pulled("public", Optional.empty(), NOW);
        assertThat(mayUse("public")).isTrue();
        assertThat(warnings).singleElement().asString().contains("cannot tell which images are private");
    }

    @Test
    void aFileThatAnEarlierReleaseSetAsideAndWentOnWithoutCounts() throws IOException {
        spoil("images.json.damaged", "damaged");
        Files.writeString(folder.resolve("images.json"), "{\"version\": 1, \"data\": {\"images\": {}, \"begun\": []}}");

        restart();

        assertThat(mayUse("forgotten")).isFalse();
    }

    @Test
    void aNodeThatHasPulledNothingTrustsItsImagesAndWritesNothing() throws IOException {
        restart();

        assertThat(mayUse("by-hand")).isTrue();
        assertThat(folder).isEmptyDirectory();
    }

    @Test
    void aPullThatIsCutShortMakesPrivateOnlyWhatItMayHaveLeft() throws IOException {
        restart();
        ledger.begin(NAME, Set.of("loaded-before"));
        restart();
        assertThat(mayUse("loaded-before")).isTrue();
        assertThat(mayUse("arrived")).isFalse();

        settle("loaded-before", "arrived");
        restart();

        assertThat(mayUse("arrived")).isFalse();
        assertThat(mayUse("loaded-before")).isTrue();
        assertThat(mayUse("loaded-later")).isTrue();
        settle("loaded-before");
        assertThat(mayUse("arrived")).as("removed, and then loaded by hand").isTrue();
    }

    @Test
    void aPullThatIsUnderWayIsNotSettledWithOneThatWasCutShort() throws IOException {
        restart();
        ledger.begin(NAME, Set.of());
        ledger.begin(NAME, Set.of());
        ledger.abandon(NAME);

        settle();

        assertThat(mayUse("arriving")).isFalse();
    }
}
