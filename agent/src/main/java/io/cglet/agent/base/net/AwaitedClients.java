package io.cglet.agent.base.net;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/**
 * The connections on which a server waits for the client, to send a request or to take an answer. Beyond its limits, the one
 * that has waited longest is disconnected, so that clients that stall never keep a new one out. Thread-safe.
 */
public final class AwaitedClients {
    /** Of requests and answers, which must not fill the heap. */
    private static final long MOST_BYTES = 32 << 20;

    public interface Client {
        /** Does not block. */
        void disconnect();
    }

    private final int mostClients;

    /** The longest wait comes first. */
    private final Map<Client, Integer> heldBytes = new LinkedHashMap<>();

    private long totalBytes;

    public AwaitedClients(int mostClients) {
        this.mostClients = mostClients;
    }

    /** Its wait begins now. Call it again whenever it has made progress. */
    public void add(Client client, int bytes) {
        List<Client> dropped = new ArrayList<>();
        synchronized (this) {
            remove(client);
            heldBytes.put(client, bytes);
            totalBytes += bytes;
            while (heldBytes.size() > mostClients || totalBytes > MOST_BYTES) {
                boolean tooMany = heldBytes.size() > mostClients;
                Client oldest = heldBytes.entrySet().stream()
                        .filter(held -> tooMany || held.getValue() > 0)
                        .findFirst()
                        .orElseThrow()
                        .getKey();
                if (oldest.equals(client)) {
                    break; // one answer may be larger than the limit
                }
                remove(oldest);
                dropped.add(oldest);
            }
        }
        dropped.forEach(Client::disconnect);
    }

    public synchronized void remove(Client client) {
        totalBytes -= Objects.requireNonNullElse(heldBytes.remove(client), 0);
    }

    public void disconnectAll() {
        List<Client> all;
        synchronized (this) {
            all = List.copyOf(heldBytes.keySet());
        }
        all.forEach(Client::disconnect);
    }
}
