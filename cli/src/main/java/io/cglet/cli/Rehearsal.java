package io.cglet.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.cglet.agent.app.ImageRehearsal;
import io.cglet.agent.base.Folders;
import io.cglet.agent.base.StateDir;
import io.cglet.agent.base.Threads;
import io.cglet.cli.render.Terminal;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/**
 * Runs the common commands once, so that the launcher's class-data archive holds the classes that they load. It may run
 * as root beside a real agent, so its own is simulated, has a temporary folder, and runs a pod that ends by itself.
 */
final class Rehearsal {
    private static final Duration TIMEOUT = Duration.ofMinutes(5);
    private static final Duration INTERVAL = Duration.ofMillis(250);
    private static final String POD = """
            apiVersion: v1
            kind: Pod
            metadata: {name: rehearsal, labels: {app: rehearsal}, annotations: {cglet/pids: "8"}}
            spec:
              runtimeClassName: host
              restartPolicy: Never
              containers:
              - name: app
                command: [echo, rehearsed]
                env: [{name: A, value: b}]
                resources: {requests: {cpu: 0.1, memory: 32Mi}, limits: {cpu: 200m, memory: 64Mi}}
            """;
    private static final List<String> COMMANDS = List.of(
            "--version",
            "daemon --help",
            "plan -",
            "plan - -o json",
            "plan - -o yaml --cgroup v2 --capacity cpu=2,memory=1Gi",
            "get pods -o wide",
            "get pods -o json",
            "get node",
            "describe pod rehearsal",
            "logs rehearsal",
            "events",
            "history rehearsal",
            "tree --interval 200ms",
            "top --once --interval 200ms",
            "explain rehearsal --interval 200ms");

    /** The launcher finds it in the list of loaded classes. Those before it are all that an agent of host pods needs. */
    private static final class BeyondHostAgent {}

    /** Likewise for any agent. */
    private static final class BeyondAgent {}

    private final Path folder;
    private final StateDir state;

    private Rehearsal(Path folder) {
        this.folder = folder;
        this.state = new StateDir(folder.resolve("state"));
    }

    public static void main(String[] args) throws Exception {
        Path folder = Files.createTempDirectory("cglet-rehearsal");
        try {
            new Rehearsal(folder).perform();
        } finally {
            Folders.remove(folder);
        }
    }

    private void perform() throws IOException, InterruptedException, ExecutionException, TimeoutException {
        String pod = Files.writeString(folder.resolve("pod.yaml"), POD).toString();
        System.out.print(cglet("daemon", "--version"));
        FutureTask<String> agent = new FutureTask<>(() -> cglet("run", pod, "--simulate"));
        Threads.named("rehearsal").newThread(agent).start();
        long deadline = System.nanoTime() + TIMEOUT.toNanos();
        while (!agent.isDone() && System.nanoTime() - deadline < 0 && !hasPodEnded()) {
            Thread.sleep(INTERVAL.toMillis());
        }
        System.out.println(BeyondHostAgent.class);
        rehearseImages();
        System.out.println(BeyondAgent.class);
        for (String command : COMMANDS) {
            System.out.print(cglet(command.split(" ", -1)));
        }
        // The agent has taken over SIGTERM, and nothing else ends it.
        new ProcessBuilder("/bin/sh", "-c", "kill $PPID").start().waitFor();
        System.out.print(agent.get(TIMEOUT.toSeconds(), TimeUnit.SECONDS));
    }

    private void rehearseImages() throws InterruptedException {
        try {
            ImageRehearsal.perform(folder.resolve("images"), new CompletableFuture<>());
        } catch (IOException | RuntimeException e) {
            // As when the folder's path is too long for a socket. The rest is still worth archiving.
            System.err.println(e);
        }
    }

    private boolean hasPodEnded() throws IOException {
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        return Handover.tryAgent(terminal(out), "get", "pods")
                && out.toString(UTF_8).contains("Completed");
    }

    private String cglet(String... args) {
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        Main.execute(terminal(out), args);
        return out.toString(UTF_8);
    }

    private Terminal terminal(ByteArrayOutputStream out) {
        return new Terminal(
                new ByteArrayInputStream(POD.getBytes(UTF_8)),
                new PrintStream(out, true, UTF_8),
                Terminal.ofProcess().err(),
                Map.of("CGLET_STATE_DIR", state.path().toString()),
                false);
    }
}
