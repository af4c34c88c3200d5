package io.cglet.testing;

import io.cglet.cgroupfs.simulated.ProcessTable;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.IntConsumer;

/** Processes that are only numbers, for a simulated kernel. They die the moment they are killed. */
public final class FakeProcessTable implements ProcessTable {
    private final Map<Integer, Integer> leaderOfLiving = new HashMap<>();
    private final Map<Integer, Set<Integer>> families = new HashMap<>();
    private final List<IntConsumer> killListeners = new CopyOnWriteArrayList<>();
    private int lastPid = 1000;

    /** Starts a process that is in no cgroup yet. */
    public synchronized int spawn() {
        lastPid++;
        join(lastPid, lastPid);
        return lastPid;
    }

    /** Starts a child, which is wherever its parent is. */
    public synchronized int fork(int parent) {
        int leader = Objects.requireNonNull(leaderOfLiving.get(parent), "the parent is not alive");
        lastPid++;
        join(lastPid, leader);
        return lastPid;
    }

    /** Ends a process as if by itself, and says whether it was alive. Its children live on. */
    public synchronized boolean exit(int pid) {
        Integer leader = leaderOfLiving.remove(pid);
        if (leader != null) {
            families.computeIfPresent(
                    leader, (key, members) -> members.remove(pid) && members.isEmpty() ? null : members);
        }
        return leader != null;
    }

    /** Tells of each process that dies by {@link #kill}, on the killer's thread. */
    public void onKilled(IntConsumer listener) {
        killListeners.add(listener);
    }

    @Override
    public synchronized boolean isAlive(int pid) {
        return leaderOfLiving.containsKey(pid);
    }

    @Override
    public synchronized void follow(int pid) {
        if (exit(pid)) {
            join(pid, pid);
        }
    }

    @Override
    public synchronized Set<Integer> family(int leader) {
        return Set.copyOf(families.getOrDefault(leader, Set.of()));
    }

    @Override
    public void kill(int pid) {
        if (exit(pid)) {
            killListeners.forEach(listener -> listener.accept(pid));
        }
    }

    private void join(int pid, int leader) {
        leaderOfLiving.put(pid, leader);
        families.computeIfAbsent(leader, key -> new HashSet<>()).add(pid);
    }
}
