package io.cglet.cgroupfs.process;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.cglet.cgroupfs.linux.Descriptor;
import io.cglet.cgroupfs.linux.Errno;
import io.cglet.cgroupfs.linux.KernelException;
import io.cglet.cgroupfs.linux.Poll;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * A helper program to run to its end. Unlike ProcessBuilder this takes no thread, and no program of the JDK, which
 * refuses to work with a running JVM once the JDK has been updated in place.
 *
 * @param argv the program is looked for on the PATH in {@code env}
 * @param env all of its environment
 */
public record Command(List<String> argv, Map<String, String> env) {
    private static final int MAX_OUTPUT_BYTES = 1 << 20;
    private static final int READ_BYTES = 8 << 10;
    private static final Duration INTERRUPT_POLL = Duration.ofMillis(200);
    private static final Duration EXIT_POLL = Duration.ofMillis(1);
    private static final Duration KILL_TIMEOUT = Duration.ofSeconds(5);

    /** Each stream is cut at 1 MiB, and decoded by {@link OsStrings}. */
    public record Result(int code, String out, String err) {}

    /** Blocks. The input has to fit in a pipe. The program and its process group are killed when the time is up. */
    public Result run(String input, Duration timeout) throws IOException {
        return run(input, timeout, Map.of());
    }

    /** With further descriptors, numbered from 3 up. */
    public Result run(String input, Duration timeout, Map<Integer, Descriptor> others) throws IOException {
        List<String> resolved = new ArrayList<>(argv);
        resolved.set(0, program().toString());
        try (Descriptor.Pipe in = Descriptor.pipe();
                Descriptor.Pipe out = Descriptor.pipe();
                Descriptor.Pipe err = Descriptor.pipe()) {
            in.writeEnd().setNonBlocking();
            in.writeEnd().write(input.getBytes(UTF_8));
            Map<Integer, Descriptor> descriptors = new HashMap<>(others);
            descriptors.putAll(Map.of(0, in.readEnd(), 1, out.writeEnd(), 2, err.writeEnd()));
            ProcessId child = Processes.start(resolved, env, descriptors);
            List.of(in.writeEnd(), out.writeEnd(), err.writeEnd()).forEach(Descriptor::close);
            try {
                return await(child, out.readEnd(), err.readEnd(), timeout);
            } catch (IOException | RuntimeException e) {
                kill(child);
                throw e;
            }
        }
    }

    /** The file that would be run. */
    public Path program() throws KernelException {
        return Executables.find(
                        argv.get(0), env.getOrDefault("PATH", ""), Path.of("").toAbsolutePath())
                .orElseThrow(() -> new KernelException(Errno.ENOENT, "start " + argv.get(0)));
    }

    private Result await(ProcessId child, Descriptor out, Descriptor err, Duration timeout) throws IOException {
        long start = System.nanoTime();
        ByteArrayOutputStream output = new ByteArrayOutputStream();
        ByteArrayOutputStream errors = new ByteArrayOutputStream();
        List<Descriptor> open = new ArrayList<>(List.of(out, err));
        byte[] buffer = new byte[READ_BYTES];
        while (!open.isEmpty() || ProcStat.isAlive(child)) {
            if (Thread.currentThread().isInterrupted()) {
                throw new InterruptedIOException(argv.get(0) + " was interrupted");
            }
            if (System.nanoTime() - start > timeout.toNanos()) {
                throw new IOException(argv.get(0) + " did not end within " + timeout.toSeconds() + " s");
            }
            for (Descriptor ready : Poll.readable(open, open.isEmpty() ? EXIT_POLL : INTERRUPT_POLL)) {
                int length = ready.read(buffer);
                ByteArrayOutputStream kept = ready.equals(out) ? output : errors;
                kept.write(buffer, 0, Math.min(length, MAX_OUTPUT_BYTES - kept.size()));
                if (length == 0) {
                    open.remove(ready);
                }
            }
        }
        Optional<ExitStatus> status = Processes.reap(child);
        return new Result(
                status.orElseThrow(() -> new IOException("the exit code of " + argv.get(0) + " was lost"))
                        .code(),
                OsStrings.decode(output.toByteArray()),
                OsStrings.decode(errors.toByteArray()));
    }

    static void kill(ProcessId child) throws KernelException {
        Processes.killIfPresent(child, -child.pid(), Signal.KILL);
        long start = System.nanoTime();
        while (ProcStat.isAlive(child) && System.nanoTime() - start < KILL_TIMEOUT.toNanos()) {
            Poll.readable(List.of(), EXIT_POLL);
        }
        Processes.reap(child);
    }

    @Override
    public String toString() {
        return String.join(" ", argv); // the variables may hold Secrets
    }
}
