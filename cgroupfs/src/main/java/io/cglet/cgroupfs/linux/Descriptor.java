package io.cglet.cgroupfs.linux;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.jna.NativeLong;
import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicInteger;

/** An open file descriptor, closed on exec. Once it is closed every call fails with EBADF. */
public final class Descriptor implements AutoCloseable {
    /** The flag that open, pipe2, eventfd, inotify_init1 and socket all take for close-on-exec. */
    public static final int CLOSE_ON_EXEC = 0x80000;

    /** The flag that the same calls take for non-blocking mode. */
    public static final int NON_BLOCKING = 0x800;

    private static final int O_RDONLY = 0;
    private static final int O_WRONLY = 1;

    private static final int O_PATH = 0x200000;
    private static final int F_GETFL = 3;
    private static final int F_SETFL = 4;
    private static final int F_DUPFD_CLOEXEC = 1030;
    private static final int LOCK_EX = 2;
    private static final int CLOSED = -1;
    private static final int MAX_LINE_BYTES = 64 * 1024;

    static {
        Libc.bind(Descriptor.class);
    }

    private final AtomicInteger number;
    private final String name;

    /** The two ends of a pipe. Closing it closes both. */
    public record Pipe(Descriptor readEnd, Descriptor writeEnd) implements AutoCloseable {
        @Override
        public void close() {
            readEnd.close();
            writeEnd.close();
        }
    }

    private Descriptor(int number, String name) {
        this.number = new AtomicInteger(number);
        this.name = name;
    }

    private static native int open(byte[] path, int flags);

    private static native int pipe2(int[] ends, int flags);

    private static native int eventfd(int initial, int flags);

    // The hot one. JNA converts a NativeLong by calling back into Java, while libffi widens an int to the register.
    private static native int read(int fd, byte[] buffer, int count);

    private static native NativeLong write(int fd, byte[] buffer, NativeLong count);

    private static native int fcntl(int fd, int command, NativeLong argument);

    private static native int fchown(int fd, int uid, int gid);

    private static native int flock(int fd, int operation);

    private static native int close(int fd);

    /** Takes ownership of what a native call returned. The name appears in error messages. */
    public static Descriptor adopt(int number, String name) {
        return new Descriptor(number, name);
    }

    public static Descriptor openForReading(Path file) throws KernelException {
        return openExisting(file, O_RDONLY);
    }

    /** Neither creates nor truncates. */
    public static Descriptor openForWriting(Path file) throws KernelException {
        return openExisting(file, O_WRONLY);
    }

    /** Holds on to a file or folder, wherever it is moved, without opening it. */
    public static Descriptor pin(Path path) throws KernelException {
        return openExisting(path, O_PATH);
    }

    /** A path that leads to the open file itself. */
    public Path asPath() {
        return Path.of("/proc/self/fd/" + number());
    }

    private static Descriptor openExisting(Path file, int access) throws KernelException {
        byte[] path = Libc.cString(file.toString());
        return new Descriptor(Libc.call("open " + file, () -> open(path, access | CLOSE_ON_EXEC)), file.toString());
    }

    public static Pipe pipe() throws KernelException {
        int[] ends = new int[2];
        Libc.call("create a pipe", () -> pipe2(ends, CLOSE_ON_EXEC));
        return new Pipe(new Descriptor(ends[0], "a pipe"), new Descriptor(ends[1], "a pipe"));
    }

    /** A non-blocking counter that is readable while it is above zero. */
    public static Descriptor eventfd() throws KernelException {
        return new Descriptor(
                Libc.call("create an eventfd", () -> eventfd(0, CLOSE_ON_EXEC | NON_BLOCKING)), "an eventfd");
    }

    /** The kernel's number for it, or -1 once it is closed. */
    public int number() {
        return number.get();
    }

    /** One read. Returns 0 at the end; fails with EAGAIN in non-blocking mode when there is nothing yet. */
    public int read(byte[] buffer) throws KernelException {
        return Libc.call("read " + name, () -> read(number(), buffer, buffer.length));
    }

    /** Everything up to the end, as UTF-8. */
    public String readAll() throws KernelException {
        ByteArrayOutputStream text = new ByteArrayOutputStream();
        // JNA copies the whole buffer in and out, and most files hold one word.
        byte[] buffer = new byte[64];
        for (int count = read(buffer); count > 0; count = read(buffer)) {
            text.write(buffer, 0, count);
            buffer = count == buffer.length && count < 4096 ? new byte[4096] : buffer;
        }
        return text.toString(UTF_8);
    }

    /**
     * The next line without its newline; nothing after it is consumed. Empty if the input ends before any text.
     *
     * @throws KernelException EAGAIN when the time runs out, E2BIG for a line of more than 64 KiB
     */
    public Optional<String> readLine(Duration timeout) throws KernelException {
        long start = System.nanoTime();
        ByteArrayOutputStream line = new ByteArrayOutputStream();
        byte[] next = new byte[1];
        while (line.size() <= MAX_LINE_BYTES) {
            Duration left = timeout.minusNanos(System.nanoTime() - start);
            if (number() != CLOSED && Poll.readable(List.of(this), left).isEmpty()) {
                throw new KernelException(
                        Errno.EAGAIN, "read a line from " + name + " within " + timeout.toMillis() + " ms");
            }
            if (read(next) == 0) {
                return line.size() == 0 ? Optional.empty() : Optional.of(line.toString(UTF_8));
            }
            if (next[0] == '\n') {
                return Optional.of(line.toString(UTF_8));
            }
            line.write(next[0]);
        }
        throw new KernelException(Errno.E2BIG, "read a line of more than 64 KiB from " + name);
    }

    /** Writes UTF-8 in a single call if the file takes it all, as a control file does. */
    public void write(String text) throws KernelException {
        write(text.getBytes(UTF_8));
    }

    public void write(byte[] bytes) throws KernelException {
        int written = 0;
        do {
            byte[] rest = Arrays.copyOfRange(bytes, written, bytes.length);
            written += Libc.call(
                    "write to " + name,
                    () -> write(number(), rest, new NativeLong(rest.length)).longValue());
        } while (written < bytes.length);
    }

    /** Adds one to an eventfd. */
    public void increment() throws KernelException {
        write(ByteBuffer.allocate(Long.BYTES)
                .order(ByteOrder.nativeOrder())
                .putLong(1)
                .array());
    }

    /** Resets an eventfd and returns what it held, which may be zero. */
    public long takeCount() throws KernelException {
        byte[] count = new byte[Long.BYTES];
        try {
            read(count);
        } catch (KernelException e) {
            e.rethrowUnless(Errno.EAGAIN);
        }
        return ByteBuffer.wrap(count).order(ByteOrder.nativeOrder()).getLong();
    }

    public void chown(int uid, int gid) throws KernelException {
        Libc.call("give " + name + " to user " + Integer.toUnsignedString(uid), () -> fchown(number(), uid, gid));
    }

    /** Waits for the exclusive lock on the file or folder, which lasts until this is closed. */
    public void lock() throws KernelException {
        Libc.call("lock " + name, () -> flock(number(), LOCK_EX));
    }

    public void setNonBlocking() throws KernelException {
        control("make " + name + " non-blocking", F_SETFL, control("inspect " + name, F_GETFL, 0) | NON_BLOCKING);
    }

    /** A second descriptor for the same open file, numbered {@code lowest} or above. */
    public Descriptor duplicate(int lowest) throws KernelException {
        return new Descriptor(control("duplicate " + name, F_DUPFD_CLOEXEC, lowest), name);
    }

    private int control(String attempt, int command, int argument) throws KernelException {
        return Libc.call(attempt, () -> fcntl(number(), command, new NativeLong(argument)));
    }

    @Override
    public void close() {
        int open = number.getAndSet(CLOSED);
        if (open != CLOSED) {
            // Linux frees the number even when close reports an error, so there is nothing to retry.
            close(open);
        }
    }

    @Override
    public String toString() {
        return name;
    }
}
