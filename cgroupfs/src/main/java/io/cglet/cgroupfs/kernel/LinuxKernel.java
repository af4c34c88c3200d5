package io.cglet.cgroupfs.kernel;

import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.linux.Descriptor;
import io.cglet.cgroupfs.linux.Errno;
import io.cglet.cgroupfs.linux.KernelException;
import io.cglet.cgroupfs.linux.Libc;
import io.cglet.cgroupfs.watch.FileChange;
import io.cglet.cgroupfs.watch.Watch;
import io.cglet.cgroupfs.watch.Watcher;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;

/** The running kernel. */
public final class LinuxKernel implements Kernel {
    private static final int SIGKILL = 9;

    private final Watcher watcher;
    private final Bytes pageSize = new Bytes(C.getpagesize());

    private static final class C {
        static {
            Libc.bind(C.class);
        }

        static native int getpagesize();

        static native int kill(int pid, int signal);
    }

    public LinuxKernel(Watcher watcher) {
        this.watcher = watcher;
    }

    @Override
    public String read(Path file) throws KernelException {
        try (Descriptor descriptor = Descriptor.openForReading(file)) {
            return descriptor.readAll();
        }
    }

    @Override
    public void write(Path file, String text) throws KernelException {
        try (Descriptor descriptor = Descriptor.openForWriting(file)) {
            descriptor.write(text);
        } catch (KernelException e) {
            KernelException quoted = new KernelException(e.errno(), "write \"" + text + "\" to " + file);
            throw e.errno() == Errno.OTHER ? e : quoted;
        }
    }

    @Override
    public boolean exists(Path fileOrDirectory) {
        return fileOrDirectory.toFile().exists();
    }

    @Override
    public List<String> directories(Path directory) throws KernelException {
        try {
            return Subfolders.of(directory.toFile());
        } catch (IOException e) {
            throw whyUnlisted(directory);
        }
    }

    /** Java's file calls drop the errno, which opening the directory brings back. */
    private static KernelException whyUnlisted(Path directory) {
        try {
            Descriptor.openForReading(directory).close();
            return new KernelException(Errno.ENOTDIR, "list " + directory);
        } catch (KernelException e) {
            return e;
        }
    }

    @Override
    public void mkdir(Path directory) throws KernelException {
        Libc.mkdir(directory);
    }

    @Override
    public void rmdir(Path directory) throws KernelException {
        Libc.rmdir(directory);
    }

    @Override
    public void kill(int pid) throws KernelException {
        try {
            Libc.call("kill process " + pid, () -> C.kill(pid, SIGKILL));
        } catch (KernelException e) {
            e.rethrowUnless(Errno.ESRCH);
        }
    }

    @Override
    public Bytes pageSize() {
        return pageSize;
    }

    @Override
    public Watch onModified(Path directory, Consumer<Optional<String>> listener) throws KernelException {
        return watcher.onChange(directory, change -> {
            if (change.kind() == FileChange.Kind.MODIFIED) {
                listener.accept(Optional.of(change.name()));
            } else if (change.kind() == FileChange.Kind.OVERFLOW) {
                listener.accept(Optional.empty());
            }
        });
    }

    @Override
    public Watch pin(Path file) throws KernelException {
        return watcher.onChange(file, reportedByItsDirectoryToo -> {});
    }

    @Override
    public Watch onOutOfMemory(Path directory, Runnable listener) throws KernelException {
        return onEvent(oomEventfd(directory), listener);
    }

    @Override
    public Watch onMemoryPressure(Path directory, Runnable listener) throws KernelException {
        return onEvent(eventfd(directory, "memory.pressure_level", " medium,local"), listener);
    }

    /** An eventfd that counts the times that a v1 memory cgroup or its ancestor runs out. The caller closes it. */
    public static Descriptor oomEventfd(Path directory) throws KernelException {
        return eventfd(directory, "memory.oom_control", "");
    }

    private static Descriptor eventfd(Path directory, String file, String arguments) throws KernelException {
        Descriptor event = Descriptor.eventfd();
        try (Descriptor control = Descriptor.openForReading(directory.resolve(file));
                Descriptor registry = Descriptor.openForWriting(directory.resolve("cgroup.event_control"))) {
            registry.write(event.number() + " " + control.number() + arguments);
            return event;
        } catch (KernelException e) {
            event.close();
            throw e;
        }
    }

    private Watch onEvent(Descriptor event, Runnable listener) {
        Watch readable = watcher.onReadable(event, () -> {
            if (drain(event)) {
                listener.run();
            }
        });
        // Closing the eventfd is what ends the registration.
        return () -> {
            readable.close();
            synchronized (event) {
                event.close();
            }
        };
    }

    /** Holds the monitor so that the descriptor's number cannot be closed and reused in the middle of the read. */
    private static boolean drain(Descriptor event) {
        synchronized (event) {
            try {
                return event.number() >= 0 && event.takeCount() > 0;
            } catch (KernelException e) {
                throw new UncheckedIOException(e);
            }
        }
    }

    @Override
    public Watch after(Duration delay, Runnable callback) {
        return watcher.after(delay, callback);
    }
}
