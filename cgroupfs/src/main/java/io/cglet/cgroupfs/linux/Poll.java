package io.cglet.cgroupfs.linux;

import com.sun.jna.NativeLong;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/** Waits once for any of a few descriptors. {@link Epoll} is for many. */
public final class Poll {
    private static final int POLLFD_BYTES = 8;
    private static final int REVENTS_OFFSET = 6;
    private static final short POLLIN = 1;
    private static final Duration LONGEST = Duration.ofMillis(Integer.MAX_VALUE);

    static {
        Libc.bind(Poll.class);
    }

    private Poll() {}

    private static native int poll(byte[] entries, NativeLong count, int timeoutMillis);

    /** Those that a read would not block on, because of data, an end or an error. Empty once the time is up. */
    public static List<Descriptor> readable(List<Descriptor> descriptors, Duration timeout) throws KernelException {
        ByteBuffer entries =
                ByteBuffer.allocate(descriptors.size() * POLLFD_BYTES).order(ByteOrder.nativeOrder());
        for (Descriptor descriptor : descriptors) {
            entries.putInt(descriptor.number()).putShort(POLLIN).putShort((short) 0);
        }
        int millis = roundUpToMillis(timeout);
        Libc.call("wait for events", () -> poll(entries.array(), new NativeLong(descriptors.size()), millis));
        List<Descriptor> ready = new ArrayList<>();
        for (int i = 0; i < descriptors.size(); i++) {
            if (entries.getShort(i * POLLFD_BYTES + REVENTS_OFFSET) != 0) {
                ready.add(descriptors.get(i));
            }
        }
        return ready;
    }

    static int roundUpToMillis(Duration timeout) {
        if (timeout.compareTo(LONGEST) >= 0) {
            return Integer.MAX_VALUE;
        }
        return (int) Math.max(0, timeout.plusNanos(999_999).toMillis());
    }
}
