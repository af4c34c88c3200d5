package io.cglet.agent.pods;

import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/** A state folder whose disk can fill up. */
final class MemoryCheckpoints implements PodCheckpoints {
    final Map<String, Stored> files = new TreeMap<>();
    final Map<String, Stored> aside = new TreeMap<>();
    boolean full;

    @Override
    public List<Stored> load() {
        return List.copyOf(files.values());
    }

    @Override
    public void save(Stored stored) throws IOException {
        if (full) {
            throw new IOException("No space left on device");
        }
        files.put(stored.pod().uid(), stored);
    }

    @Override
    public void delete(String uid) {
        files.remove(uid);
    }

    @Override
    public void retire(String uid) {
        aside.put(uid, files.remove(uid));
    }

    @Override
    public Set<String> retired() {
        return Set.copyOf(aside.keySet());
    }
}
