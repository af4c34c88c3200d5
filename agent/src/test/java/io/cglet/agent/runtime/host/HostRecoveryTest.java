package io.cglet.agent.runtime.host;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.agent.runtime.Run;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.Cgroups;
import io.cglet.cgroupfs.linux.Descriptor;
import io.cglet.cgroupfs.process.ProcessId;
import io.cglet.cgroupfs.process.Signal;
import io.cglet.cgroupfs.simulated.ProcessTable;
import io.cglet.cgroupfs.simulated.SimulatedKernel;
import io.cglet.testing.Await;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What the next agent makes of the runs that it finds. */
class HostRecoveryTest extends HostFixture {
    private static final String UNTIL_TERM = "trap 'exit 42' TERM; echo up; while :; do sleep 0.05; done";
    private static final List<String> REPORT = List.of("sh", "-c", "echo $TOKEN $(pwd)");

    private Run startWithSecret() {
        Run run = launch(0, "workingDir: /usr", Map.of("TOKEN", "hunter2"), "sh", "-c", UNTIL_TERM)
                .join();
        Await.until(() -> assertThat(log(run, OptionalLong.empty())).contains("up"));
        return run;
    }

    private Run adopt() throws IOException {
        restart(host.tools());
        List<Run> found = runtime.recover();
        assertThat(found).hasSize(1);
        return found.get(0);
    }

    private void assertAdopted(int pid) throws IOException {
        Run run = adopt();
        assertThat(run.pid()).hasValue(pid);
        assertThat(run.execQuietly(REPORT).join().output()).isEqualTo("hunter2 /usr\n");
        assertThat(filesHolding("hunter2")).isEmpty();

        run.signal(Signal.TERM);

        assertThat(run.watch().join().code()).hasValue(42);
        assertThat(adopt().watch().join().code()).hasValue(42);
    }

    private List<Path> filesHolding(String text) throws IOException {
        List<Path> found = new ArrayList<>();
        for (Path base : List.of(folder, host.runtimeDir().create())) {
            try (Stream<Path> files = Files.walk(base)) {
                for (Path file : files.filter(Files::isRegularFile).toList()) {
                    if (Files.readString(file, ISO_8859_1).contains(text)) {
                        found.add(file);
                    }
                }
            }
        }
        return found;
    }

    private static void damage(Path record) throws IOException {
        String text = Files.readString(record);
        Files.writeString(record, text.substring(0, text.length() - 10));
    }

    @ParameterizedTest
    @ValueSource(strings = {"nothing", "damaged", "removed", "damaged with its copy"})
    void aRunIsAdoptedWithItsVariablesWhateverBecameOfItsRecord(String fate) throws IOException {
        Run first = startWithSecret();
        switch (fate) {
            case "nothing" -> {}
            case "removed" -> Files.delete(files(0).recordFile());
            default -> damage(files(0).recordFile());
        }
        if (fate.endsWith("copy")) {
            host.runtimeDir().remove();
        }

        assertAdopted(first.pid().orElseThrow());
    }

    @Test
    void aRunThatStartedWhenTheDiskTookNothingIsAdopted() throws IOException {
        Files.createFile(host.folder());
        Path up = folder.resolve("up");
        Run first = launch(
                        0,
                        "workingDir: /usr",
                        Map.of("TOKEN", "hunter2"),
                        "sh",
                        "-c",
                        UNTIL_TERM.replace("echo up", ": >" + up))
                .join();
        Await.until(() -> assertThat(up).exists());

        assertAdopted(first.pid().orElseThrow());
    }

    @Test
    void theExitCodeOutlastsADamagedRecord() throws IOException {
        start("exit 7").watch().join();
        damage(files(0).recordFile());

        assertThat(adopt().watch().join().code()).hasValue(7);
    }

    @Test
    void execGetsTheVariablesAfterTheShimIsKilled() throws IOException {
        ProcessId shim = ((HostRun) startWithSecret()).record().shim();
        host.processes().signal(shim, Signal.KILL);
        Await.until(() -> assertThat(host.processes().isAlive(shim)).isFalse());

        assertThat(adopt().execQuietly(REPORT).join().output()).isEqualTo("hunter2 /usr\n");
    }

    @Test
    void aForgottenPodLeavesNoCopy() throws IOException {
        start("true").watch().join();

        runtime.forgetPod(UID);

        assertThat(runtime.podUids()).isEmpty();
        assertThat(filesHolding(UID)).isEmpty();
    }

    /** Nothing else tells a new simulated kernel of the processes of a pod that is paused. */
    @Test
    void aChildEndsWithARunThatNoCgroupWasToldOf() throws IOException {
        Run first = start("sleep 600 & echo $!; wait");
        Await.until(() -> assertThat(log(first, OptionalLong.empty())).endsWith("\n"));
        ProcessId child = host.processes()
                .identify(Integer.parseInt(log(first, OptionalLong.empty()).strip()))
                .orElseThrow();
        Cgroups before = cgroups;
        cgroups = new SimulatedKernel(CgroupVersion.V2, ProcessTable.ofThisMachine()).cgroups();
        try {
            Run run = adopt();
            CompletableFuture<Run.End> end = run.watch();
            assertThat(run.execQuietly(List.of("true")).join().code()).isZero();

            run.signal(Signal.TERM);
            end.join();

            Await.until(() -> assertThat(host.processes().isAlive(child)).isFalse());
        } finally {
            before.kill(CGROUP);
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aShimOfFormat1IsAdoptedAndItsStoredVariablesAreRemoved(boolean damaged) throws IOException {
        int main = startShimOfFormat1();
        Files.copy(files(3).recordFile(), files(2).recordFile());
        Files.copy(files(3).recordFile(), Path.of(files(2).recordFile() + ".damaged"));
        if (damaged) {
            damage(files(3).recordFile());
        }
        assertThat(filesHolding("hunter2")).hasSize(3);

        assertAdopted(main);
    }

    /** Starts a run as the agent did that wrote such records, and gives its pid. */
    private int startShimOfFormat1() throws IOException {
        files(3).prepare();
        Map<String, String> env = new HashMap<>(Map.of(
                "CGLET_SHIM", resource("shim-1.sh"),
                "CGLET_FILES", files(3).prefix(),
                "CGLET_LOG_BYTES", "100000",
                "CGLET_LOG_FILES", "2",
                "PATH", "/usr/bin:/bin"));
        env.putAll(Map.of(
                "W0",
                "PATH=/usr/bin:/bin",
                "W1",
                "TOKEN=hunter2",
                "W2",
                "sh",
                "W3",
                "-c",
                "W4",
                UNTIL_TERM,
                "W5",
                "TOKEN=no"));
        List<String> argv = List.of(
                "/bin/sh",
                "-c",
                "eval \"$CGLET_SHIM\"",
                "cglet-shim",
                "setsid",
                "env",
                "-C",
                "/usr",
                "-S",
                "-i -- ${W0} ${W1} ${W2} ${W3} ${W4} ${W5}");
        try (Descriptor.Pipe gate = Descriptor.pipe();
                Descriptor.Pipe report = Descriptor.pipe();
                Descriptor.Pipe output = Descriptor.pipe()) {
            ProcessId shim = host.processes()
                    .spawn(
                            argv,
                            env,
                            Map.of(0, gate.readEnd(), 1, report.writeEnd(), 3, output.readEnd(), 4, output.writeEnd()));
            gate.writeEnd().write("\n");
            String[] pids = report.readEnd()
                    .readLine(Duration.ofMinutes(1))
                    .orElseThrow()
                    .split(" ", -1);
            int main = Integer.parseInt(pids[1]);
            cgroups.attach(CGROUP, main);
            String record = resource("run-record-1.json")
                    .replace("BOOT", host.clock().bootId())
                    .replaceFirst(
                            "\"credentials\": .*",
                            "\"credentials\": {\"uid\": %d, \"gid\": %d, \"home\": \"/\", \"setprivOptions\": []},"
                                    .formatted(host.agent().uid(), host.agent().gid()))
                    .replace("\"env\": {", "\"env\": {\"TOKEN\": \"hunter2\", ")
                    .replace("\"workingDir\": \"/\"", "\"workingDir\": \"/usr\"");
            for (int pid : List.of(shim.pid(), Integer.parseInt(pids[0]), main)) {
                record = record.replaceFirst(
                        "\"pid\": 1, \"startTicks\": 9+",
                        "\"pid\": " + pid + ", \"startTicks\": "
                                + host.processes().identify(pid).orElseThrow().startTicks());
            }
            Files.writeString(files(3).recordFile(), record);
            gate.writeEnd().write("\n");
            Await.until(() -> assertThat(files(3).segment(0)).hasContent("up"));
            return main;
        }
    }

    private String resource(String name) throws IOException {
        try (InputStream in = getClass().getResourceAsStream(name)) {
            return new String(in.readAllBytes(), UTF_8);
        }
    }
}
