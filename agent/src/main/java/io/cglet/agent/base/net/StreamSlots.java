package io.cglet.agent.base.net;

import io.cglet.agent.base.Io;
import java.io.IOException;
import java.time.Duration;
import java.util.Comparator;
import java.util.HashSet;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;

/**
 * Limits the answers that hold a thread while they last, such as logs that are followed. A reader may pause, as in a pager,
 * until its slot is the only one that another client could have. Thread-safe.
 */
public final class StreamSlots {
    private static final Duration STALLED_AFTER = Duration.ofSeconds(1);

    private final int most;
    private final Set<Slot> taken = new HashSet<>();

    public StreamSlots(int most) {
        this.most = most;
    }

    /** Empty if every slot is taken by a client that keeps up. */
    public synchronized Optional<Slot> take(AwaitedClients.Client client) {
        if (taken.size() >= most) {
            Optional<Slot> stalled = taken.stream()
                    .map(slot -> Map.entry(slot, slot.blockedNanos()))
                    .filter(blocked -> blocked.getValue() >= STALLED_AFTER.toNanos())
                    .max(Comparator.comparingLong(Map.Entry::getValue))
                    .map(Map.Entry::getKey);
            if (stalled.isEmpty()) {
                return Optional.empty();
            }
            taken.remove(stalled.get());
            stalled.get().client.disconnect();
        }
        Slot slot = new Slot(client);
        taken.add(slot);
        return Optional.of(slot);
    }

    public final class Slot implements AutoCloseable {
        private final AwaitedClients.Client client;
        private volatile OptionalLong writingSinceNanos = OptionalLong.empty();

        private Slot(AwaitedClients.Client client) {
            this.client = client;
        }

        /** For a write that blocks until the client has read enough. */
        public void write(Io.Task write) throws IOException {
            writingSinceNanos = OptionalLong.of(System.nanoTime());
            try {
                write.run();
            } finally {
                writingSinceNanos = OptionalLong.empty();
            }
        }

        private long blockedNanos() {
            long now = System.nanoTime();
            return now - writingSinceNanos.orElse(now);
        }

        @Override
        public void close() {
            synchronized (StreamSlots.this) {
                taken.remove(this);
            }
        }
    }
}
