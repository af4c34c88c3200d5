package io.cglet.cgroupfs.simulated;

import java.io.File;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Finds families in /proc. A process belongs to the family of its session's leader if that one is followed, and
 * otherwise to its parent's. One that leaves both before it has been seen gets away, as it would not from a real cgroup.
 */
final class RealProcessTable implements ProcessTable {
    private static final long FRESH_NANOS = TimeUnit.MILLISECONDS.toNanos(100);
    private static final long STALE_NANOS = TimeUnit.SECONDS.toNanos(5);
    private static final long UNRELATED_KEPT_NANOS = TimeUnit.SECONDS.toNanos(1);

    private final int self = (int) ProcessHandle.current().pid();
    private final Map<Integer, Family> byLeader = new HashMap<>();
    private final Map<Integer, Family> byMember = new HashMap<>();
    /** Processes known to be in no family, which spares most of the reading when many pods stop at once. */
    private final Set<Integer> unrelated = new HashSet<>();

    private long scannedAt = System.nanoTime() - FRESH_NANOS;
    private long unrelatedSince = System.nanoTime();

    private record Stat(int pid, int parent, int session, long startTicks, boolean alive) {}

    /** Start times tell a member from a later process with the same number. */
    private record Family(Stat leader, Map<Integer, Long> startTicksByMember) {}

    @Override
    public boolean isAlive(int pid) {
        return stat(pid).filter(Stat::alive).isPresent();
    }

    /** cglet itself may be attached, but heads no family: its session is the user's terminal. */
    @Override
    public synchronized void follow(int pid) {
        Optional<Stat> stat = stat(pid);
        Family known = byLeader.get(pid);
        if (stat.isEmpty()
                || pid == self
                || (known != null && known.leader().startTicks() == stat.get().startTicks())) {
            return;
        }
        if (known != null) {
            known.startTicksByMember().keySet().forEach(byMember::remove);
        }
        Family family = new Family(stat.get(), new HashMap<>());
        byLeader.put(pid, family);
        join(family, stat.get());
        unrelated.clear();
    }

    @Override
    public synchronized Set<Integer> family(int leader) {
        Family family = byLeader.get(leader);
        if (family == null) {
            return leader == self ? Set.of(self) : Set.of();
        }
        for (int pid : List.copyOf(family.startTicksByMember().keySet())) {
            if (!isLivingMember(pid)) {
                leave(pid);
            }
        }
        if (family.startTicksByMember().isEmpty() || System.nanoTime() - scannedAt >= FRESH_NANOS) {
            scan();
        }
        if (family.startTicksByMember().isEmpty()) {
            byLeader.remove(leader);
        }
        return Set.copyOf(family.startTicksByMember().keySet());
    }

    /** The answer needs no scan, but one now and then finds the children that are about to get away. */
    @Override
    public synchronized boolean leadsFamily(int pid) {
        if (System.nanoTime() - scannedAt >= STALE_NANOS) {
            scan();
        }
        return pid == self || (byLeader.containsKey(pid) && isLivingMember(pid));
    }

    @Override
    public synchronized boolean mayBeInFamily(int pid) {
        unrelated.remove(pid); // its number may have been used again
        return pid == self || classify(pid) != null;
    }

    @Override
    public synchronized void kill(int pid) {
        // The handle is taken first: it then refuses to signal any later process with that number.
        Optional<ProcessHandle> handle = ProcessHandle.of(pid);
        if (isLivingMember(pid)) {
            // A child in a session of its own can be traced only while its parent lives.
            scan();
            handle.ifPresent(ProcessHandle::destroyForcibly);
        }
    }

    private boolean isLivingMember(int pid) {
        Family family = byMember.get(pid);
        return family != null
                && stat(pid)
                        .filter(stat -> stat.alive()
                                && Objects.equals(family.startTicksByMember().get(pid), stat.startTicks()))
                        .isPresent();
    }

    private void scan() {
        scannedAt = System.nanoTime();
        if (scannedAt - unrelatedSince >= UNRELATED_KEPT_NANOS) {
            unrelated.clear();
            unrelatedSince = scannedAt;
        }
        for (String name : Objects.requireNonNullElse(new File("/proc").list(), new String[0])) {
            if (Character.isDigit(name.charAt(0)) && !byMember.containsKey(Integer.valueOf(name))) {
                classify(Integer.parseInt(name));
            }
        }
    }

    private @Nullable Family classify(int pid) {
        if (isLivingMember(pid)) {
            return byMember.get(pid);
        }
        Stat stat = pid != self && unrelated.add(pid) ? stat(pid).orElse(null) : null;
        if (stat == null) {
            return null;
        }
        Family family = leading(stat.session());
        if (family == null) {
            family = classify(stat.parent());
        }
        if (family != null && stat.alive()) {
            join(family, stat);
        }
        return family;
    }

    /** A session keeps its leader's number from reuse, so another process with that number means another session. */
    private @Nullable Family leading(int session) {
        Family family = byLeader.get(session);
        boolean reused = family != null
                && stat(session)
                        .filter(now -> now.startTicks() != family.leader().startTicks())
                        .isPresent();
        return reused ? null : family;
    }

    private void join(Family family, Stat stat) {
        leave(stat.pid());
        unrelated.remove(stat.pid());
        byMember.put(stat.pid(), family);
        family.startTicksByMember().put(stat.pid(), stat.startTicks());
    }

    private void leave(int pid) {
        Family family = byMember.remove(pid);
        if (family != null) {
            family.startTicksByMember().remove(pid);
        }
    }

    /** See proc_pid_stat(5). The command's name comes second, in brackets, and may hold any byte. */
    private static Optional<Stat> stat(int pid) {
        String text;
        try {
            text = Files.readString(Path.of("/proc/" + pid + "/stat"), StandardCharsets.ISO_8859_1);
        } catch (IOException gone) {
            return Optional.empty();
        }
        String[] fields = text.substring(text.lastIndexOf(')') + 2).split(" ", -1);
        // A process whose first thread has ended shows as a zombie while the others run.
        boolean alive = !"ZX".contains(fields[0]) || Integer.parseInt(fields[17]) > 1;
        return Optional.of(new Stat(
                pid, Integer.parseInt(fields[1]), Integer.parseInt(fields[3]), Long.parseLong(fields[19]), alive));
    }
}
