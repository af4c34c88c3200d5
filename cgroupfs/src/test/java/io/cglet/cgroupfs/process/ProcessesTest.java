package io.cglet.cgroupfs.process;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.cglet.cgroupfs.OddNames;
import io.cglet.cgroupfs.linux.Descriptor;
import io.cglet.cgroupfs.linux.Descriptor.Pipe;
import io.cglet.cgroupfs.watch.Watcher;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Timeout(60)
class ProcessesTest {
    private static final Duration TIMEOUT = Duration.ofSeconds(20);
    private static final Map<String, String> ENV = Map.of("PATH", "/usr/bin:/bin");

    private Watcher watcher;
    private Processes processes;
    private Pipe output;

    @BeforeEach
    void start() throws IOException {
        watcher = new Watcher();
        processes = new Processes(watcher);
        output = Descriptor.pipe();
    }

    @AfterEach
    void stop() {
        output.close();
        watcher.close();
    }

    @Test
    void tellsAnExitCodeFromASignal() throws Exception {
        assertThat(exitOf(shell("exit 137"))).contains(new ExitStatus.Exited(137));
        ProcessId sleeper = shell("exec sleep 60");
        assertThat(processes.isAlive(sleeper)).isTrue();
        assertThat(processes.isBeingKilled(sleeper)).isFalse();
        processes.signal(sleeper, Signal.KILL);
        assertThat(processes.isBeingKilled(sleeper)).isTrue();
        assertThat(exitOf(sleeper)).contains(new ExitStatus.Signaled(Signal.KILL));
        assertThat(processes.identify(sleeper.pid())).isNotEqualTo(Optional.of(sleeper));
    }

    @Test
    void aZombieIsNotAliveAndAGoneProcessIsNoError() throws Exception {
        ProcessId child = shell("exit 3");
        while (processes.isAlive(child)) {
            Thread.sleep(5);
        }
        assertThat(processes.identify(child.pid())).contains(child);
        assertThat(exitOf(child)).contains(new ExitStatus.Exited(3));
        processes.signal(child, Signal.TERM);
        processes.signalGroup(child, Signal.TERM);
        assertThat(exitOf(child)).isEmpty();
    }

    @Test
    void aReusedPidIsAnotherProcess() throws Exception {
        ProcessId present = shell("exec sleep 60");
        ProcessId former = new ProcessId(present.pid(), present.startTicks() - 1);
        assertThat(processes.isAlive(former)).isFalse();
        assertThat(exitOf(former)).isEmpty();
        processes.signal(former, Signal.KILL);
        processes.signalGroup(former, Signal.KILL);
        processes.signal(present, Signal.TERM);
        assertThat(exitOf(present)).contains(new ExitStatus.Signaled(Signal.TERM));
    }

    @Test
    void aGroupSignalReachesAGrandchildWhoseExitCanBeWatched() throws Exception {
        ProcessId leader = shell("sleep 60 & echo $!; wait");
        int pid = Integer.parseInt(output.readEnd().readLine(TIMEOUT).orElseThrow());
        ProcessId grandchild = processes.identify(pid).orElseThrow();
        processes.signalGroup(leader, Signal.TERM);
        assertThat(exitOf(grandchild)).isEmpty();
        assertThat(exitOf(leader)).contains(new ExitStatus.Signaled(Signal.TERM));
    }

    @Test
    void anExitIsNoticedWithoutAPidfd() throws Exception {
        ProcessId child = shell("exec sleep 0.3");
        CompletableFuture<Boolean> aliveAtCallback = new CompletableFuture<>();
        ExitWatch.start(watcher, child, Optional.empty(), () -> aliveAtCallback.complete(processes.isAlive(child)));
        assertThat(aliveAtCallback.get()).isFalse();
        assertThat(exitOf(child)).contains(new ExitStatus.Exited(0));
    }

    @Test
    void aChildIsReapedEvenIfItsWatchWasClosed() throws Exception {
        ProcessId child = shell("exec sleep 60");
        AtomicBoolean called = new AtomicBoolean();
        processes.onExit(child, status -> called.set(true)).close();
        processes.signal(child, Signal.KILL);
        while (processes.identify(child.pid()).equals(Optional.of(child))) {
            Thread.sleep(5);
        }
        assertThat(called).isFalse();
    }

    @Test
    void passesExactlyTheEnvironmentInUtf8() throws Exception {
        ProcessId child = processes.spawn(
                List.of("/usr/bin/env"), Map.of("GREETING", "grüß $HOME"), Map.of(1, output.writeEnd()));
        output.writeEnd().close();
        assertThat(output.readEnd().readAll()).isEqualTo("GREETING=grüß $HOME\n");
        assertThat(exitOf(child)).contains(new ExitStatus.Exited(0));
    }

    @ParameterizedTest(name = "with glibc's newer functions: {0}")
    @ValueSource(booleans = {true, false})
    void aChildInheritsNothing(boolean extensions) throws Exception {
        Spawner spawner = extensions ? Spawner.forThisLibc() : new Spawner(Optional.empty(), Optional.empty());
        try (InputStream notCloseOnExec = new FileInputStream("/dev/zero");
                Pipe input = Descriptor.pipe()) {
            assertThat(notCloseOnExec.read()).isZero();
            int pid = spawner.spawn(
                    List.of("/bin/cat"), ENV, Map.of(0, input.readEnd(), 1, output.writeEnd(), 5, input.readEnd()));
            input.writeEnd().write("started\n");
            assertThat(output.readEnd().readLine(TIMEOUT)).contains("started");

            Path proc = Path.of("/proc/" + pid);
            assertThat(proc.resolve("fd").toFile().list()).containsExactlyInAnyOrder("0", "1", "2", "5");
            assertThat(Files.readSymbolicLink(proc.resolve("fd/2"))).hasToString("/dev/null");
            assertThat(Files.readSymbolicLink(proc.resolve("cwd"))).hasToString("/");
            assertThat(Files.readAllLines(proc.resolve("status")))
                    .contains("SigBlk:\t0000000000000000", "SigIgn:\t0000000000000000");
            assertThat(Files.readString(proc.resolve("stat")).split(" ", -1)[5])
                    .as("session")
                    .isEqualTo(Integer.toString(pid));
            processes.setOomScoreAdj(pid, 1000);
            assertThat(Files.readAllLines(proc.resolve("oom_score_adj"))).containsExactly("1000");
        }
    }

    @Test
    void aCommandThatCannotStartSaysWhy() {
        assertThatThrownBy(() -> processes.spawn(List.of("/no/such/program"), ENV, Map.of()))
                .hasMessageContaining("/no/such/program")
                .hasMessageContaining("ENOENT");
        assertThatThrownBy(() -> shell("echo \0")).hasMessageContaining("NUL");
    }

    @Test
    void aProcessNameCannotShiftTheFields() {
        Random random = new Random(1);
        for (int round = 0; round < 1000; round++) {
            String line = "7 (" + OddNames.next(random) + ") S 1 7 7 0 -1 4194304 0 0 0 0 0 0 0 0 20 0 3 0 4242 0 0\n";

            assertThat(ProcStat.parse(line)).as(line).isEqualTo(new ProcStat('S', 1, 7, 4194304, 3, 4242));
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"\\rSigPnd:\\t100", "\\rShdPnd:"})
    void aProcessNameCannotPassForAPendingKill(String name) throws Exception {
        ProcessId child = shell("printf '" + name + "' >/proc/$$/comm; echo named; sleep 60; exit");
        try {
            assertThat(output.readEnd().readLine(TIMEOUT)).contains("named");

            assertThat(processes.isBeingKilled(child)).isFalse();
        } finally {
            processes.signalGroup(child, Signal.KILL);
            exitOf(child);
        }
    }

    private ProcessId shell(String script) throws IOException {
        return processes.spawn(List.of("/bin/sh", "-c", script), ENV, Map.of(1, output.writeEnd()));
    }

    private Optional<ExitStatus> exitOf(ProcessId process) throws Exception {
        CompletableFuture<Optional<ExitStatus>> status = new CompletableFuture<>();
        processes.onExit(process, status::complete);
        return status.get(TIMEOUT.toSeconds(), TimeUnit.SECONDS);
    }
}
