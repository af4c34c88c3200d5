package io.cglet.agent.runtime.host;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.config.NodeConfig;
import io.cglet.agent.runtime.ContainerId;
import io.cglet.agent.runtime.Run;
import io.cglet.agent.runtime.Support;
import io.cglet.cgroupfs.linux.Identity;
import io.cglet.cgroupfs.process.Signal;
import io.cglet.testing.Await;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class HostRuntimeTest extends HostFixture {
    @Test
    void keepsBothStreamsAndTheExitCode() throws IOException {
        Run run = start("echo out; echo err >&2; echo again >/dev/stdout; cat /proc/self/oom_score_adj; exit 7");

        assertThat(run.watch().join().code()).hasValue(7);
        assertThat(log(run, OptionalLong.empty())).isEqualTo("out\nerr\nagain\n1000\n");
        assertThat(log(run, OptionalLong.of(2))).isEqualTo("again\n1000\n");
        assertThat(log(run, OptionalLong.of(0))).isEmpty();
    }

    @Test
    void passesEveryWordAndVariableAsText() throws IOException {
        List<String> words = List.of("", "a b", "$(id) `id` ${W0} $HOME", "'\"\\", "two\nlines", "-i", "#", "é☃", "*");
        List<String> argv = new ArrayList<>(List.of("printf", "[%s]"));
        argv.addAll(words);

        assertThat(outputOf(launch(0, "", Map.of(), argv.toArray(String[]::new)).join()))
                .isEqualTo(words.stream().collect(Collectors.joining("][", "[", "]")));
        assertThat(outputOf(launch(1, "", Map.of("my.dotted-name", "x $y 'z'", "EMPTY", ""), "env")
                                .join())
                        .lines())
                .contains("my.dotted-name=x $y 'z'", "EMPTY=", "HOSTNAME=web")
                .hasSize(5);
    }

    @Test
    void putsNoVariableAndNoArgumentOnAShimsCommandLine() throws IOException {
        launch(0, "", Map.of("TOKEN", "hunter2"), "sleep", "31415").join();

        List<Integer> shims = host.cgroups().processes(host.shims());
        assertThat(shims).isNotEmpty();
        for (int pid : shims) {
            assertThat(Files.readString(Path.of("/proc/" + pid + "/cmdline"))).doesNotContain("hunter2", "31415");
        }
    }

    @Test
    void runsAProgramWhoseNameLooksLikeAVariable() throws IOException {
        Path program = Files.createSymbolicLink(
                folder.resolve("a=b"), Path.of(host.tools().sh()));

        assertThat(outputOf(launch(0, "workingDir: /usr", Map.of(), program.toString(), "-c", "pwd")
                        .join()))
                .isEqualTo("/usr\n");
    }

    @Test
    void saysWhyACommandCannotStart() {
        assertThatThrownBy(() -> launch(0, "", Map.of(), "echo hi").join())
                .hasMessageContaining("not found")
                .hasMessageContaining("item of its own");
        assertThatThrownBy(() ->
                        launch(0, "workingDir: /no/such", Map.of(), "true").join())
                .hasMessageContaining("workingDir /no/such");
    }

    @Test
    void neverRunsAWorkloadThatCannotJoinItsCgroup() throws IOException {
        host.cgroups().remove(CGROUP);
        Path trace = folder.resolve("ran");

        assertThatThrownBy(() -> start("touch " + trace)).hasMessageContaining("ENOENT");
        Await.until(() -> assertThat(host.cgroups().processes(host.shims())).isEmpty());
        assertThat(trace).doesNotExist();
    }

    @Test
    void aWorkloadCanCatchEverySignalAndCannotKillItsShimByAccident() throws IOException {
        Run run = start("trap 'trap \"\" TERM; kill 0; exit 9' QUIT; echo up; while :; do sleep 0.05; done");
        Await.until(() -> assertThat(log(run, OptionalLong.empty())).contains("up"));

        run.signal(Signal.named("SIGQUIT").orElseThrow());

        assertThat(run.watch().join().code()).hasValue(9);
    }

    @Test
    void whatTheMainProcessLeavesBehindEndsWithIt() throws IOException {
        int leftover = Integer.parseInt(outputOf(start("sleep 600 & echo $!")).strip());

        Await.until(() -> assertThat(host.processes().identify(leftover).filter(host.processes()::isAlive))
                .isEmpty());
    }

    @Test
    void rotatesWithinItsBoundAndLosesNoLineOfWhatItKeeps() throws IOException {
        logs = new NodeConfig.ContainerLogs(20_000, 3);
        List<String> lines = outputOf(start("seq 100000")).lines().skip(1).toList();

        long keptBytes = 0;
        for (Path segment : files(0).segments().values()) {
            keptBytes += Files.size(segment);
        }
        assertThat(keptBytes).isBetween(30_000L, 60_000L);
        assertThat(lines)
                .isEqualTo(IntStream.rangeClosed(100_001 - lines.size(), 100_000)
                        .mapToObj(Integer::toString)
                        .toList());
    }

    @Test
    void runsAndReportsItsExitWhenNothingCanBeWritten() throws IOException {
        Files.createFile(host.folder());
        Run run = start("seq 200000 && exit 5");

        assertThat(run.watch().join().code()).hasValue(5);
        assertThat(run.warnings()).singleElement().asString().startsWith("the container's log cannot be written");
    }

    @Test
    void aLaterAgentLearnsTheExitOfTheLatestRun() throws IOException {
        start("exit 1").watch().join();
        Run second = launch(1, "", Map.of(), "sh", "-c", "exit 42").join();
        second.watch().join();

        List<Run> found = new HostRuntime(host, false, warning -> {}).recover();

        assertThat(found).extracting(Run::id).containsExactly(second.id());
        assertThat(found.get(0).watch().join().code()).hasValue(42);
    }

    /** The sample names pid 1 with a start time that is not its own, as if that pid had been reused. */
    @ParameterizedTest
    @CsvSource({"run-record-1.json", "run-record-2.json"})
    void opensAStoredRecordAndIsNotFooledByAReusedPid(String name) throws IOException {
        Path container = Files.createDirectories(host.folder().resolve(UID).resolve("app"));
        try (InputStream sample = getClass().getResourceAsStream(name)) {
            String text = new String(sample.readAllBytes(), UTF_8);
            Files.writeString(
                    container.resolve("3.json"),
                    text.replace("BOOT", host.clock().bootId()));
        }

        Run run = runtime.recover().get(0);

        assertThat(run.id()).isEqualTo(new ContainerId(UID, new NamespacedName("default", "web"), "app", 3));
        assertThat(run.pid()).isEmpty();
        assertThat(run.watch().join().code()).isEmpty();
        Files.createFile(container.resolve("3.exit-9-2.50"));
        Run.End end = runtime.recover().get(0).watch().join();
        assertThat(end.code()).hasValue(9);
        assertThat(end.at().bootMillis()).isEqualTo(2500);
    }

    @Test
    void takesTheTerminationMessageFromTheFileOrElseTheLog() {
        Path file = folder.resolve("last-words");
        String fields = "terminationMessagePolicy: FallbackToLogsOnError, terminationMessagePath: " + file;

        assertThat(launch(0, fields, Map.of(), "sh", "-c", "echo logged; exit 1")
                        .join()
                        .watch()
                        .join()
                        .message())
                .isEqualTo("logged\n");
        assertThat(launch(1, fields, Map.of(), "sh", "-c", "ln -s /etc/passwd " + file)
                        .join()
                        .watch()
                        .join()
                        .message())
                .isEmpty();
        assertThat(launch(2, fields, Map.of(), "sh", "-c", "rm " + file + "; printf bye >" + file)
                        .join()
                        .watch()
                        .join()
                        .message())
                .isEqualTo("bye");
    }

    @Test
    void aMessageThatAnotherPodMayHaveWrittenIsNobodys() throws IOException {
        Path file = folder.resolve("message");
        String fields = "terminationMessagePath: " + file;
        Run silent = launch(OTHER_UID, 0, fields, Map.of(), "sleep", "600").join();
        launch(0, fields, Map.of(), "sh", "-c", "printf mine >" + file)
                .join()
                .watch()
                .join();
        runtime.forgetPod(UID);

        silent.signal(Signal.KILL);

        assertThat(silent.watch().join().message()).isEmpty();
        assertThat(warnings).singleElement().asString().contains(file.toString(), "own terminationMessagePath");
    }

    @Test
    void aPodWithAnotherPathTakesNoMessageAway() {
        Path file = folder.resolve("message");
        launch(OTHER_UID, 0, "", Map.of(), "sleep", "600").join();

        Run.End end = launch(0, "terminationMessagePath: " + file, Map.of(), "sh", "-c", "printf mine >" + file)
                .join()
                .watch()
                .join();

        assertThat(end.message()).isEqualTo("mine");
        assertThat(end.messageIsLog()).isFalse();
    }

    @Test
    void execRunsInTheContainerAndIsKilledWhenAbandoned() throws IOException {
        Run run = launch(0, "", Map.of("WHO", "me"), "sleep", "600").join();

        assertThat(run.execQuietly(List.of("sh", "-c", "echo $WHO; exit 3")).join())
                .isEqualTo(new Run.ExecResult(3, "me\n"));
        assertThat(run.execQuietly(List.of("seq", "1000000")).join().output()).hasSize(10 << 10);
        CompletableFuture<Run.ExecResult> hanging = run.execQuietly(List.of("sleep", "600"));
        Await.until(() -> assertThat(host.cgroups().processes(CGROUP)).hasSize(2));
        hanging.cancel(true);
        Await.until(() -> assertThat(host.cgroups().processes(CGROUP))
                .containsExactly(run.pid().orElseThrow()));
    }

    @Test
    void keepsPrivilegesFromRising() throws IOException {
        assumeTrue(host.tools().find("setpriv").isPresent());
        String fields = "securityContext: {allowPrivilegeEscalation: false}";

        assertThat(outputOf(launch(0, fields, Map.of(), "grep", "NoNewPrivs", "/proc/self/status")
                        .join()))
                .endsWith("1\n");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            0    | args: [x]                                                              | command
            0    | command: [x], securityContext: {seccompProfile: {type: RuntimeDefault}} | securityContext.seccompProfile
            0    | command: [x], securityContext: {runAsNonRoot: true}                    | securityContext.runAsNonRoot
            1000 | command: [x], securityContext: {runAsUser: 0}                          | securityContext.runAsUser
            """)
    void refusesWhatItCannotEnforceByName(int agentUid, String fields, String field) {
        assertThat(HostSupport.of(pod(fields), new Identity(agentUid, agentUid)).refusals())
                .singleElement()
                .asString()
                .startsWith("spec.containers[0]." + field + ": ");
    }

    @Test
    void neverStandsInForAnImageUnasked() {
        assertThat(runtime.support(pod("command: [x], tty: false, ports: [{containerPort: 80, hostPort: 80}]")))
                .isEqualTo(new Support(List.of(), List.of()));

        ObjectNode imagePod = pod("command: [x], image: nginx").document();
        imagePod.withObjectProperty("spec").remove("runtimeClassName");
        assertThat(runtime.support(Pod.of(imagePod)).refusals())
                .singleElement()
                .asString()
                .contains("--runtime host");
    }
}
