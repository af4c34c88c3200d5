package io.cglet.cgroupfs.linux;

import java.time.Duration;
import java.util.OptionalInt;

/**
 * Waits for any of many descriptors, at a cost that does not grow with their number. Each is reported once for each
 * time it is armed, so one that was closed here while a child process still has it cannot be reported without end.
 *
 * <p>{@code struct epoll_event} has its data in words 1 and 2 on x86, and in words 2 and 3 elsewhere. With the token in
 * all three, and one event for each call, word 2 is right everywhere.
 */
public final class Epoll implements AutoCloseable {
    private static final int ADD = 1;
    private static final int DELETE = 2;
    private static final int MODIFY = 3;
    private static final int EPOLLIN = 1;
    private static final int EPOLLONESHOT = 1 << 30;

    static {
        Libc.bind(Epoll.class);
    }

    private final Descriptor self;

    public Epoll() throws KernelException {
        self = Descriptor.adopt(
                Libc.call("create an epoll", () -> epoll_create1(Descriptor.CLOSE_ON_EXEC)), "an epoll");
    }

    private static native int epoll_create1(int flags);

    private static native int epoll_ctl(int epoll, int operation, int fd, int[] event);

    private static native int epoll_wait(int epoll, int[] events, int most, int timeoutMillis);

    /** It is armed from the start. The kernel refuses a regular file, and a descriptor that has been added already. */
    public void add(Descriptor descriptor, int token) throws KernelException {
        control(ADD, descriptor, token);
    }

    public void armAgain(Descriptor descriptor, int token) throws KernelException {
        control(MODIFY, descriptor, token);
    }

    public void remove(Descriptor descriptor) throws KernelException {
        control(DELETE, descriptor, 0);
    }

    private void control(int operation, Descriptor descriptor, int token) throws KernelException {
        int[] event = {EPOLLIN | EPOLLONESHOT, token, token, token};
        Libc.call("watch " + descriptor, () -> epoll_ctl(self.number(), operation, descriptor.number(), event));
    }

    /** The token of the descriptor that has been readable for longest. Empty once the time is up. */
    public OptionalInt next(Duration timeout) throws KernelException {
        int[] event = new int[4];
        int millis = Poll.roundUpToMillis(timeout);
        int count = Libc.call("wait for events", () -> epoll_wait(self.number(), event, 1, millis));
        return count == 0 ? OptionalInt.empty() : OptionalInt.of(event[2]);
    }

    @Override
    public void close() {
        self.close();
    }
}
