package io.cglet.agent.source.file;

import static io.cglet.agent.source.file.TestSources.data;
import static io.cglet.agent.source.file.TestSources.key;
import static io.cglet.agent.source.file.TestSources.pod;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.cglet.agent.base.Folders;
import io.cglet.agent.model.api.Workload;
import io.cglet.agent.source.DesiredState;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.time.Duration;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** An accident with files removes and replaces nothing, and a deliberate act still does. */
class AccidentsTest {
    private static final String WEB = pod("web", "one");
    private static final String ALL = data("ConfigMap", "settings", "fast") + data("Secret", "login", "hunter2") + WEB;
    private static final Duration SECOND = Duration.ofSeconds(1);
    private static final Duration HALF_A_SECOND = Duration.ofMillis(500);

    @TempDir
    Path root;

    private TestSources sources;
    private Path file;
    private DesiredState original;

    @BeforeEach
    void start() throws IOException {
        sources = new TestSources(root);
        file = sources.pods.resolve("all.yaml");
        original = sources.startWith("all.yaml", ALL);
    }

    private static String upTo(String text, String end) {
        return text.substring(0, text.indexOf(end));
    }

    private void assertKept(String... words) throws IOException {
        for (int restarts = 0; restarts < 3; restarts++) {
            DesiredState desired = sources.settle();
            assertThat(desired.pods()).isEqualTo(original.pods());
            assertThat(desired.objects()).isEqualTo(original.objects());
            assertThat(sources.errors)
                    .filteredOn(it -> it.contains("keeps"))
                    .singleElement()
                    .asString()
                    .contains("pod default/web, configmap default/settings, secret default/login")
                    .contains(words);
            assertThat(sources.start().pods()).isEqualTo(original.pods());
        }
    }

    private void assertAllRemoved(DesiredState desired) {
        assertThat(desired.hasDropped(original.pods().get(key("web")))).isTrue();
        assertThat(desired.objects().configMaps()).isEmpty();
        assertThat(desired.objects().secrets()).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "",
                "\n",
                "# Ansible managed\n",
                "---\n",
                "null\n",
                "{\"kind\":\"Status\",\"apiVersion\":\"v1\",\"status\":\"Failure\",\"code\":401}\n",
                "{apiVersion: v1, kind: List, items: []}",
                "<html><body>502 Bad Gateway</body></html>\n",
                "404: Not Found"
            })
    void aFileWithoutObjectsRemovesNothingUntilItIsDeleted(String text) throws IOException {
        sources.write("all.yaml", text);
        assertKept("all.yaml", "delete it to remove those objects");
        sources.errors.clear();
        sources.rename("all.yaml", text);
        assertKept("all.yaml");

        Files.delete(file);
        assertAllRemoved(sources.after(HALF_A_SECOND));
    }

    @Test
    void aWorkloadCanBeTakenOutOfAFileThatKeepsItsServiceAccount() throws IOException {
        String service = "{apiVersion: v1, kind: ServiceAccount, metadata: {name: web}}\n";
        sources.rename("all.yaml", service + "---\n" + ALL);

        sources.rename("all.yaml", service);

        assertAllRemoved(sources.after(HALF_A_SECOND));
        assertThat(sources.start().unknownOrigins()).isEmpty();
        assertThat(sources.errors).isEmpty();
    }

    @Test
    void anEmptiedFileGivesWayToAnotherThatNamesItsPod() throws IOException {
        sources.write("all.yaml", "");
        sources.settle();

        DesiredState desired = sources.rename("web.yaml", pod("web", "two"));

        assertThat(desired.pods().get(key("web")).origin()).endsWith("web.yaml");
        assertThat(desired.objects()).isEqualTo(original.objects());
    }

    @Test
    void aFileThatNeverHadObjectsIsNoFault() throws IOException {
        sources.write("notes.yaml", "# nothing yet\n");
        sources.write("service.yaml", "{apiVersion: v1, kind: ServiceAccount, metadata: {name: web}}");
        assertThat(sources.settle().unknownOrigins()).noneMatch(origin -> origin.endsWith("service.yaml"));
        assertThat(sources.errors).isEmpty();
    }

    /** Only at the line between two objects is a cut the same as an edit that removes the later ones. */
    @Test
    void aWriteThatStopsAtAnyByteAndStaysSoChangesNoObject() throws IOException {
        for (int length = 0; length < ALL.length(); length++) {
            String left = ALL.substring(0, length);
            String lost = ALL.substring(length);
            if (!lost.stripLeading().startsWith("---") && !left.strip().endsWith("---")) {
                sources.write("all.yaml", left);
                assertThat(sources.settle()).as(left).isEqualTo(original);
                sources.rename("all.yaml", ALL);
            }
        }
    }

    @Test
    void aCutIsHeldAcrossRestartsUntilTheUserSaysThatItIsMeant() throws IOException {
        String head = upTo(ALL, "    resources:");
        sources.write("all.yaml", head);
        assertKept("looks cut short", "# end", "rename it into place");

        sources.write("all.yaml", head + "# end\n");
        assertThat(sources.settle().pods()).isNotEqualTo(original.pods()).containsOnlyKeys(key("web"));
    }

    @Test
    void aNewVersionThatStopsInALineOrAtABlockIsHeld() throws IOException {
        sources.write("all.yaml", upTo(ALL.replace("one", "two"), "0Mi"));
        assertKept("looks cut short");

        String padding = "#".repeat(4096 - upTo(ALL, "    resources:").length() - 1) + "\n";
        sources.rename("all.yaml", padding + ALL);
        sources.errors.clear();
        sources.write("all.yaml", padding + upTo(ALL.replace("one", "two"), "    resources:"));
        assertKept("looks cut short");
    }

    @Test
    void aNewFileThatStopsInALineAtABlockStartsNothing() throws IOException {
        String cut = upTo(pod("db", "x"), "0Mi");
        sources.write("db.yaml", "#".repeat(1024 - cut.length() - 1) + "\n" + cut);

        assertThat(sources.settle().pods()).containsOnlyKeys(key("web"));
        assertThat(sources.errors).singleElement().asString().contains("db.yaml", "looks cut short");
    }

    @Test
    void aFileWithoutALastLineBreakIsNoCut() throws IOException {
        sources.write("db.yaml", pod("db", "three").strip());
        assertThat(sources.settle().pods()).containsKey(key("db"));
        sources.write("db.yaml", pod("db", "x").strip());
        sources.settle();
        assertThat(sources.errors).isEmpty();
    }

    @Test
    void aNewFileThatIsWrittenInStepsIsReadWhole() throws IOException {
        String db = pod("db", "x");
        sources.write("db.yaml", upTo(db, "    resources:"));
        assertThat(sources.after(SECOND).pods()).containsOnlyKeys(key("web"));
        sources.write("db.yaml", upTo(db, "        memory"));
        assertThat(sources.after(SECOND).pods()).containsOnlyKeys(key("web"));
        sources.write("db.yaml", db);

        assertThat(sources.after(SECOND).pods()).containsOnlyKeys(key("web"));
        assertThat(sources.after(HALF_A_SECOND)
                        .pods()
                        .get(key("db"))
                        .pod()
                        .document()
                        .toString())
                .contains("160Mi");
        assertThat(sources.errors).isEmpty();
    }

    @Test
    void aRewriteThatPausesBetweenObjectsRemovesNone() throws IOException {
        sources.write("all.yaml", data("ConfigMap", "settings", "slow"));
        assertThat(sources.after(Duration.ofSeconds(4))).isEqualTo(original);
        sources.write("all.yaml", ALL.replace("fast", "slow"));

        DesiredState desired = sources.settle();
        assertThat(desired.pods()).isEqualTo(original.pods());
        assertThat(desired.objects().configMaps().get(key("settings")).data()).containsValue("slow");
    }

    @Test
    void aWriterThatStallsWithTheFileOpenRemovesNothingForAMinute() throws IOException {
        Files.writeString(file, upTo(ALL, WEB));
        for (int seconds = 0; seconds < 60; seconds++) {
            assertThat(sources.notice(file, FileActivity.Write.OPEN)).isEqualTo(original);
            sources.clock.advance(SECOND);
        }
        assertThat(sources.scan(FileActivity.NONE).pods()).isEmpty();
    }

    @Test
    void aRestartInTheMiddleOfAWriteWaitsForTheRest() throws IOException {
        Files.writeString(file, upTo(ALL, WEB));
        Files.setLastModifiedTime(file, FileTime.from(sources.clock.now().wall()));
        assertThat(sources.start()).isEqualTo(original);

        sources.clock.advance(Duration.ofSeconds(5));
        assertThat(sources.start().pods()).isEmpty();
    }

    @Test
    void aFileThatIsRenamedIntoPlaceIsWhole() throws IOException {
        assertThat(sources.rename("db.yaml", pod("db", "x")).pods()).containsKey(key("db"));
        assertThat(sources.rename("all.yaml", upTo(ALL, "    resources:"))
                        .pods()
                        .get(key("web")))
                .isNotEqualTo(original.pods().get(key("web")));

        sources.rename("all.yaml", upTo(ALL, WEB));
        assertThat(sources.after(HALF_A_SECOND).pods()).containsOnlyKeys(key("db"));
        assertThat(sources.errors).isEmpty();
    }

    @Test
    void savingAFileWithoutItsFirstOrLastObjectRemovesThat() throws IOException {
        sources.write("all.yaml", upTo(ALL, WEB));
        assertThat(sources.after(Duration.ofSeconds(5)).pods()).isEmpty();
        sources.write("all.yaml", data("Secret", "login", "hunter2"));
        assertThat(sources.after(Duration.ofSeconds(5)).objects().configMaps()).isEmpty();
        assertThat(sources.errors).isEmpty();
    }

    @Test
    void objectsThatMoveToAFileWrittenInPlaceAreNeverAbsent() throws IOException {
        Files.delete(file);
        sources.write("other.yaml", ALL);
        for (int tenths = 0; tenths < 30; tenths++) {
            assertThat(sources.after(Duration.ofMillis(100)).pods()).containsOnlyKeys(key("web"));
        }
        assertThat(sources.settle().pods().get(key("web")).origin()).endsWith("other.yaml");
        assertThat(sources.errors).isEmpty();
    }

    @Test
    void aFileThatIsDeletedWhileTheAgentIsAwayIsRemoved() throws IOException {
        Files.delete(file);
        assertAllRemoved(sources.start());
    }

    @Test
    void aDanglingLinkKeepsItsObjectsUntilTheLinkIsDeleted() throws IOException {
        Path target = Files.move(file, root.resolve("target.yaml"));
        Files.createSymbolicLink(file, target);
        sources.settle();

        Files.delete(target);
        assertKept("cannot be read", "delete it");
        Files.delete(file);
        assertAllRemoved(sources.settle());
    }

    @Test
    void aLinkThatIsSwappedAppliesAtOnce() throws IOException {
        Files.delete(file);
        Files.createSymbolicLink(file, Files.writeString(root.resolve("v2.yaml"), ALL + pod("db", "x")));
        assertThat(sources.scan(FileActivity.NONE).pods()).containsKey(key("db"));
    }

    @Test
    void aFolderThatIsMadeAnewKeepsWhatHasNotArrivedYet() throws IOException {
        Folders.remove(sources.pods);
        Files.createDirectory(sources.pods);
        assertKept("its folder was replaced", "cglet delete manifest " + file);

        sources.write("db.yaml", pod("db", "x"));
        assertThat(sources.settle().pods()).containsOnlyKeys(key("web"), key("db"));
        sources.write("all.yaml", ALL);
        sources.settle();
        Files.delete(file);
        assertAllRemoved(sources.settle());
    }

    @Test
    void whatIsKeptOfAMissingFileOrFolderCanBeDeleted() throws IOException {
        assertThatThrownBy(() -> sources.catalog.giveUp(file, sources.clock.now()))
                .hasMessageContaining("the file is there");
        Folders.remove(sources.pods);
        assertKept("no such file or folder", "cglet delete manifest " + sources.pods);
        assertThatThrownBy(() -> sources.delete("pod", "web")).hasMessageContaining("cglet delete manifest " + file);

        assertThat(sources.catalog.giveUp(sources.pods, sources.clock.now()).workloads())
                .containsExactly(new Workload.Id(Workload.Kind.POD, key("web")));
        assertAllRemoved(sources.settle());
        assertAllRemoved(sources.start());
    }

    @Test
    void aKeptFileIsForgottenOnceOtherFilesHaveItsObjects() throws IOException {
        Folders.remove(sources.pods);
        Files.createDirectory(sources.pods);
        sources.write("renamed.yaml", ALL);
        sources.settle();

        Files.delete(sources.pods.resolve("renamed.yaml"));
        assertAllRemoved(sources.settle());
    }

    private void swapFolderFor(Path next) throws IOException {
        Files.move(sources.pods, root.resolve("old"));
        sources.scan(FileActivity.NONE);
        sources.errors.clear();
        sources.notice(Files.move(next, sources.pods), FileActivity.Write.RENAMED);
    }

    @Test
    void aFolderThatIsRenamedIntoPlaceIsWhole() throws IOException {
        Path next = Files.createDirectory(root.resolve("next"));
        Files.writeString(next.resolve("db.yaml"), pod("db", "x"));
        swapFolderFor(next);

        assertThat(new DesiredState(sources.catalog.merge()).pods()).containsKey(key("db"));
        assertAllRemoved(sources.after(HALF_A_SECOND));
    }

    @Test
    void anEmptyFolderThatIsRenamedIntoPlaceRemovesNothing() throws IOException {
        swapFolderFor(Files.createDirectory(root.resolve("next")));
        assertKept("its folder was replaced");
    }

    @Test
    void aLinkToAFolderIsWholeOnlyIfThatHasManifestsWhenItIsSwapped() throws IOException {
        Files.move(sources.pods, root.resolve("v1"));
        Files.createSymbolicLink(sources.pods, Files.createDirectory(root.resolve("v2")));
        sources.settle();
        sources.write("db.yaml", pod("db", "x"));
        assertThat(sources.settle().pods()).containsOnlyKeys(key("web"), key("db"));

        Path whole = Files.createDirectory(root.resolve("v3"));
        Files.writeString(whole.resolve("db.yaml"), pod("db", "x"));
        Files.delete(sources.pods);
        Files.createSymbolicLink(sources.pods, whole);
        assertAllRemoved(sources.after(HALF_A_SECOND));
    }
}
