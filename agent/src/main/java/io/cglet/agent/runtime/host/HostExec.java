package io.cglet.agent.runtime.host;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.cglet.agent.base.Futures;
import io.cglet.agent.base.Io;
import io.cglet.agent.base.Threads;
import io.cglet.agent.runtime.Run;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.linux.Descriptor;
import io.cglet.cgroupfs.linux.Errno;
import io.cglet.cgroupfs.linux.KernelException;
import io.cglet.cgroupfs.process.ExitStatus;
import io.cglet.cgroupfs.process.MountNamespace;
import io.cglet.cgroupfs.process.MountNamespaces;
import io.cglet.cgroupfs.process.ProcessId;
import io.cglet.cgroupfs.process.ProcessInfo;
import io.cglet.cgroupfs.process.Signal;
import io.cglet.cgroupfs.watch.Watch;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;

/** Runs one more command in a running container: in its cgroup, with its mounts, as its user, with its environment. */
final class HostExec {
    /** Waits on descriptor 3 until the agent has moved it into the cgroup. */
    private static final String GATE = "read -r _ <&3 && exec \"$@\" 3<&-";

    private static final int MAX_QUIET_OUTPUT_BYTES = 10 << 10;
    private static final int PIPE_BYTES = 64 << 10;

    private final Host host;
    private final TerminationFiles messages;
    private final RunRecord run;
    private final CompletableFuture<Integer> exitCode = new CompletableFuture<>();

    HostExec(Host host, TerminationFiles messages, RunRecord run) {
        this.host = host;
        this.messages = messages;
        this.run = run;
    }

    CompletableFuture<Run.ExecResult> quietly(List<String> command) {
        CompletableFuture<Run.ExecResult> result = new CompletableFuture<>();
        host.workers().execute(() -> {
            try {
                if (!result.isDone()) {
                    startQuietly(command, result);
                }
            } catch (IOException | RuntimeException e) {
                result.completeExceptionally(e);
            }
        });
        return result;
    }

    private void startQuietly(List<String> command, CompletableFuture<Run.ExecResult> result) throws IOException {
        Descriptor.Pipe output = Descriptor.pipe();
        try (Descriptor writeEnd = output.writeEnd()) {
            output.readEnd().setNonBlocking();
            run.process().credentials().own(output, host.agent());
            spawn(command, Map.of(1, writeEnd, 2, writeEnd), result);
        } catch (IOException e) {
            output.close();
            throw e;
        }
        Capture capture = new Capture(output.readEnd());
        var unused = exitCode.thenAccept(code -> result.complete(new Run.ExecResult(code, capture.finish())));
    }

    /** Keeps the start of a command's output and drops the rest, so that the command never blocks on it. */
    private final class Capture {
        private final Descriptor source;
        private final ByteArrayOutputStream kept = new ByteArrayOutputStream();
        private final Watch watch;

        Capture(Descriptor source) {
            this.source = source;
            synchronized (this) {
                this.watch = host.watcher().onReadable(source, this::read);
            }
        }

        private synchronized void read() {
            byte[] buffer = new byte[PIPE_BYTES];
            try {
                int length = source.read(buffer);
                kept.write(buffer, 0, Math.min(length, MAX_QUIET_OUTPUT_BYTES - kept.size()));
                if (length == 0) {
                    watch.close();
                }
            } catch (KernelException e) {
                if (e.errno() != Errno.EAGAIN) {
                    watch.close();
                }
            }
        }

        synchronized String finish() {
            read();
            watch.close();
            source.close();
            return kept.toString(UTF_8);
        }
    }

    int attached(List<String> command, Run.Streams streams, CompletableFuture<?> hangUp) throws IOException {
        ExecutorService pumps = Threads.pool("exec", 2);
        try (Descriptor.Pipe in = Descriptor.pipe();
                Descriptor.Pipe out = Descriptor.pipe();
                Descriptor.Pipe err = Descriptor.pipe()) {
            for (Descriptor.Pipe pipe : List.of(in, out, err)) {
                run.process().credentials().own(pipe, host.agent());
            }
            spawn(command, Map.of(0, in.readEnd(), 1, out.writeEnd(), 2, err.writeEnd()), hangUp);
            List.of(in.readEnd(), out.writeEnd(), err.writeEnd()).forEach(Descriptor::close);
            pumps.execute(() -> feed(streams.in(), in.writeEnd()));
            Future<?> errors = pumps.submit(() -> Io.run(() -> pump(err.readEnd(), streams.err())));
            pump(out.readEnd(), streams.out());
            Futures.get(errors);
            return Futures.get(exitCode);
        } finally {
            pumps.shutdown();
        }
    }

    private static void feed(InputStream source, Descriptor sink) {
        try (sink) {
            byte[] buffer = new byte[PIPE_BYTES];
            for (int length = source.read(buffer); length >= 0; length = source.read(buffer)) {
                sink.write(Arrays.copyOf(buffer, length));
            }
        } catch (IOException e) {
            // The command need not read all of its input.
        }
    }

    private static void pump(Descriptor source, OutputStream sink) throws IOException {
        byte[] buffer = new byte[PIPE_BYTES];
        for (int length = source.read(buffer); length > 0; length = source.read(buffer)) {
            sink.write(buffer, 0, length);
        }
    }

    /** The command and its process group are killed if {@code abandoned} completes while it runs. */
    private void spawn(List<String> command, Map<Integer, Descriptor> stdio, CompletableFuture<?> abandoned)
            throws IOException {
        Optional<MountNamespace> namespace = HostMounts.of(run);
        try {
            spawn(command, stdio, abandoned, namespace);
        } finally {
            namespace.ifPresent(MountNamespace::close);
        }
    }

    private void spawn(
            List<String> command,
            Map<Integer, Descriptor> stdio,
            CompletableFuture<?> abandoned,
            Optional<MountNamespace> namespace)
            throws IOException {
        Handover handover = Handover.of(host.tools(), run.process(), namespace, variables(), command, Map.of());
        List<String> argv = new ArrayList<>(List.of(host.tools().sh(), "-c", GATE, "cglet-exec"));
        argv.addAll(handover.argv());
        try (Descriptor.Pipe gate = Descriptor.pipe()) {
            Map<Integer, Descriptor> descriptors = new HashMap<>(stdio);
            descriptors.put(3, gate.readEnd());
            namespace.ifPresent(it -> descriptors.putAll(it.descriptors()));
            MountNamespaces.Start start = () -> host.processes().spawn(argv, handover.variables(), descriptors);
            ProcessId process = namespace.isPresent() ? start.run() : messages.startBeside(run, start);
            host.processes()
                    .onExit(
                            process,
                            status -> exitCode.complete(
                                    status.map(ExitStatus::code).orElse(255)));
            var unused = abandoned.whenComplete((result, failure) -> kill(process));
            host.cgroups().attach(cgroup(), process.pid());
            host.processes().resetAffinity(process);
            host.trySetOomScoreAdj(process, run.oomScoreAdj());
            gate.writeEnd().write("\n");
        }
    }

    /** They are stored nowhere: the shim and its logger each hold them, and failing those, the workload does. */
    private Map<String, String> variables() throws IOException {
        for (ProcessId holder : List.of(run.shim(), run.logger())) {
            Optional<ProcessInfo> process = ProcessInfo.of(holder);
            Map<String, String> env =
                    process.isPresent() ? Handover.variablesIn(process.get().environment()) : Map.of();
            if (!env.isEmpty()) {
                return env;
            }
        }
        return ProcessInfo.of(run.main()).orElseThrow(HostExec::ended).environment();
    }

    private CgroupPath cgroup() throws IOException {
        return run.cgroup().isEmpty()
                ? host.cgroups().cgroupOf(run.main().pid()).orElseThrow(HostExec::ended)
                : CgroupPath.of(run.cgroup());
    }

    private static IOException ended() {
        return new IOException("the container is not running");
    }

    private void kill(ProcessId process) {
        try {
            host.processes().signalGroup(process, Signal.KILL);
        } catch (KernelException e) {
            // It has become another user's. It still ends with its container.
        }
    }
}
