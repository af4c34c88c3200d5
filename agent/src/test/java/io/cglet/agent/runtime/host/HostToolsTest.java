package io.cglet.agent.runtime.host;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.cglet.agent.runtime.NotReady;
import io.cglet.agent.runtime.Run;
import io.cglet.cgroupfs.linux.Identity;
import io.cglet.cgroupfs.process.OsStrings;
import io.cglet.cgroupfs.subtree.Finding;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Host pods on machines with other programs than GNU's, or with none. */
class HostToolsTest extends HostFixture {
    private static final List<String> PROGRAMS =
            List.of("sh", "env", "setsid", "setpriv", "nsenter", "unshare", "dd", "wc", "rm");

    private Path bin() throws IOException {
        return Files.createDirectories(folder.resolve("bin"));
    }

    private static Path installed(String program) {
        Optional<String> path = HostTools.ofThisMachine().find(program);
        assumeTrue(path.isPresent(), program + " is not installed");
        return Path.of(path.orElseThrow());
    }

    private void use(String kind) throws IOException {
        for (String program : PROGRAMS) {
            String source =
                    kind.equals("busybox") ? kind : program.equals("sh") && kind.equals("bash") ? kind : program;
            Files.deleteIfExists(bin().resolve(program));
            Files.createSymbolicLink(bin().resolve(program), installed(source));
        }
        switch (kind) {
            case "forking env" -> replace("env", installed("env") + " \"$@\"; exit");
            case "env that ignores SIGPIPE" -> replace("env", "trap '' PIPE; exec " + installed("env") + " \"$@\"");
            default -> {}
        }
        Files.setPosixFilePermissions(folder, PosixFilePermissions.fromString("rwxr-xr-x"));
        restart(new HostTools(bin().toString()));
    }

    private void replace(String program, String script) throws IOException {
        Path file = bin().resolve(program);
        Files.deleteIfExists(file);
        Files.writeString(file, "#!/bin/sh\n" + script + "\n");
        Files.setPosixFilePermissions(file, PosixFilePermissions.fromString("rwxr-xr-x"));
    }

    private static NotReady waits(CompletableFuture<Run> start) {
        return NotReady.in(catchThrowable(start::join)).orElseThrow();
    }

    private List<String> warningsOfDoctor() {
        return HostPreflight.findings(host.tools(), host.agent()).stream()
                .filter(finding -> finding.level() == Finding.Level.WARNING)
                .map(Finding::text)
                // That depends on the kernel too.
                .filter(text -> !text.startsWith("host pods cannot have volumes"))
                .toList();
    }

    @ParameterizedTest
    @ValueSource(strings = {"usual", "bash", "busybox", "forking env", "env that ignores SIGPIPE"})
    void aPodGetsItsBytesFolderAndSignalsAndKeepsItsLog(String kind) throws IOException {
        use(kind);
        String value = OsStrings.decode(new byte[] {-1, -2, 'A', -128, -127, ' ', '*', '\n', '\''});
        String script = "printf %s \"$K\" \"$1\" | od -An -tx1 -w99; echo $$ $(pwd) $W0$A0$DIR$CGLET_SH;"
                + " grep SigIgn /proc/$$/status; seq 20000; sleep 1";

        Run run = launch(0, "workingDir: /usr", Map.of("K", value), "/bin/sh", "-c", script, "sh", value)
                .join();

        assertThat(outputOf(run))
                .isEqualTo(" ff fe 41 80 81 20 2a 0a 27".repeat(2) + "\n"
                        + run.uncheckedPid().orElseThrow() + " /usr\nSigIgn:\t0000000000000000\n"
                        + IntStream.rangeClosed(1, 20_000)
                                .mapToObj(i -> i + "\n")
                                .collect(Collectors.joining()));
    }

    @Test
    void busyBoxRefusesByNameOnlyWhatItCannotDo() throws IOException {
        use("busybox");

        assertThat(waits(launch(0, "", Map.of("a.b", "c"), "true"))).hasMessageStartingWith("env a.b: ");
        assertThat(warningsOfDoctor()).anyMatch(text -> text.contains("env dotted.name"));
        Run run = launch(0, "securityContext: {allowPrivilegeEscalation: false}", Map.of("WHO", "me"), "sleep", "600")
                .join();
        assertThat(run.execQuietly(List.of("sh", "-c", "echo $WHO; grep NoNewPrivs /proc/$$/status"))
                        .join()
                        .output())
                .isEqualTo("me\nNoNewPrivs:\t1\n");
    }

    @Test
    void busyBoxChangesTheUserAndNamesTheCapabilitiesThatItCannotDrop() throws IOException {
        assumeTrue(host.agent().isRoot());
        use("busybox");

        assertThat(outputOf(launch(0, "securityContext: {runAsUser: 61235, runAsGroup: 61236}", Map.of(), "/usr/bin/id")
                        .join()))
                .isEqualTo("uid=61235 gid=61236 groups=61236\n");
        assertThat(waits(launch(1, "securityContext: {capabilities: {drop: [ALL]}}", Map.of(), "true")))
                .hasMessageStartingWith("securityContext.capabilities.drop: ")
                .hasMessageContaining("util-linux");
        assertThat(warningsOfDoctor()).hasSize(3).anyMatch(text -> text.contains("supplementalGroups"));
    }

    @Test
    void aDdThatDamagesTheLogIsFoundOutAlsoAfterAnUpgrade() throws IOException {
        use("usual");
        assertThat(warningsOfDoctor()).noneMatch(text -> text.startsWith("host pods cannot start"));

        replace("dd", ": >/dev/stdout; exec " + installed("dd") + " \"$@\"");

        assertThat(waits(launch(0, "", Map.of(), "true"))).hasMessageContaining("this machine's dd");
        assertThat(warningsOfDoctor()).singleElement().asString().contains("this machine's dd");
    }

    @Test
    void noLineIsLostWhileDdCannotRun() throws IOException {
        use("usual");
        Path broken = folder.resolve("broken");
        replace("dd", "[ ! -e " + broken + " ] || exit 101; exec " + installed("dd") + " \"$@\"");
        LogWriter.check(host.tools());
        Files.createFile(broken);

        assertThat(outputOf(start("echo one; printf two"))).isEqualTo("one\ntwo");
    }

    @Test
    void withNoProgramAtAllOnlyHostPodsWaitAndOnlyUntilTheyAreInstalled() throws IOException {
        Path bin = bin();
        restart(new HostTools(bin.toString()));

        assertThat(runtime.recover()).isEmpty();
        assertThat(HostPreflight.findings(host.tools(), host.agent()))
                .extracting(Finding::level)
                .containsOnly(Finding.Level.WARNING);
        assertThat(waits(launch(0, "", Map.of(), "true"))).hasMessageContaining("needs the program setsid");

        for (String program : PROGRAMS) {
            Files.createSymbolicLink(bin.resolve(program), installed(program));
        }
        assertThat(outputOf(start("echo up"))).isEqualTo("up\n");
    }

    @Test
    void withoutNamespacesAContainerWaitsAndDoctorSaysWhy() throws IOException {
        use("usual");
        replace("unshare", "echo 'unshare: unshare failed: Operation not permitted' >&2; exit 1");

        assertThat(HostPreflight.findings(host.tools(), new Identity(1000, 1000)))
                .anyMatch(finding -> finding.text().matches("host pods cannot have volumes.*max_user_namespaces.*"));
        Files.delete(bin().resolve("nsenter"));
        assertThat(waits(launch(0, "securityContext: {readOnlyRootFilesystem: true}", Map.of(), "true")))
                .hasMessage("readOnlyRootFilesystem: the host runtime needs the program nsenter; install util-linux");
        assertThat(runtime.recover()).isEmpty();
    }

    @Test
    void aShimThatCannotForkIsAWaitAndLeavesNoRun() throws IOException {
        use("usual");
        // As dash does when its first fork fails.
        replace("sh", "[ \"$3\" != cglet-shim ] || { read -r _; exit 2; }; exec /bin/sh \"$@\"");

        assertThat(waits(launch(0, "", Map.of(), "true"))).hasMessageContaining("free pid");
        assertThat(runtime.recover()).isEmpty();
    }
}
