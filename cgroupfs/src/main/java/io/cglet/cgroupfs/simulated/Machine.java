package io.cglet.cgroupfs.simulated;

import io.cglet.cgroupfs.BlockDevice;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.Controller;
import io.cglet.cgroupfs.Cpuset;
import io.cglet.cgroupfs.IdSet;
import io.cglet.cgroupfs.linux.Errno;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;

/** The state behind a simulated kernel: hierarchies, who is in them, and what the kernel was built with. */
final class Machine {
    static final long PAGE_BYTES = 4096;

    final CgroupVersion version;
    final ProcessTable processes;
    final Set<Controller> controllers = EnumSet.allOf(Controller.class);
    final Set<String> absentFiles = new HashSet<>();
    final Set<BlockDevice> notDisks = new HashSet<>();
    boolean hasSwap;
    Cpuset hardware = new Cpuset(IdSet.parse("0-1"), IdSet.parse("0"));

    private final Map<Controller, Node> roots = new EnumMap<>(Controller.class);
    private final Map<Node, Map<Integer, Node>> placesByRoot = new HashMap<>();
    private final Set<Integer> killedWhileFrozen = new TreeSet<>();
    private final List<Flag> flags = new ArrayList<>();

    /** A file whose watchers are to be told. */
    record Flag(Node node, String file) {}

    Machine(CgroupVersion version, ProcessTable processes) {
        this.version = version;
        this.processes = processes;
        if (version == CgroupVersion.V2) {
            controllers.removeAll(List.of(Controller.CPUACCT, Controller.FREEZER));
        }
        for (Controller controller : Controller.values()) {
            boolean shared = version == CgroupVersion.V2 || controller == Controller.CPUACCT;
            Node root = shared && !roots.isEmpty() ? root(Controller.CPU) : new Node(CgroupPath.ROOT, null);
            roots.put(controller, root);
            if (controllers.contains(controller)) {
                root.enabledForChildren.add(controller);
            }
        }
    }

    Node root(Controller controller) {
        return Objects.requireNonNull(roots.get(controller));
    }

    Node find(Node root, List<String> names) {
        Node node = root;
        for (String name : names) {
            node = node.children.get(name);
            if (node == null) {
                throw new Refusal(Errno.ENOENT);
            }
        }
        return node;
    }

    void attach(Node node, int pid) {
        Refusal.unless(processes.isAlive(pid), Errno.ESRCH);
        processes.follow(pid);
        Node before = places(node).put(pid, node);
        if (before != null) {
            before.leaders.remove(pid);
        }
        node.leaders.add(pid);
        forgetSomeEnded(node);
        deliverHeldKills();
    }

    /**
     * A cgroup that lasts and is never listed, such as that of the shims, would keep every family that ended in it. Two
     * checks for each attach keep up with new ones, at a cost that does not grow with the cgroup.
     */
    private void forgetSomeEnded(Node node) {
        for (int leader : node.leaders.stream().limit(2).toList()) {
            node.leaders.remove(leader);
            if (processes.isAlive(leader) || !processes.family(leader).isEmpty()) {
                node.leaders.add(leader);
            } else {
                places(node).remove(leader);
            }
        }
    }

    Set<Integer> members(Node node) {
        Set<Integer> members = new TreeSet<>();
        for (int leader : List.copyOf(node.leaders)) {
            Set<Integer> family = processes.family(leader);
            if (family.isEmpty()) {
                node.leaders.remove(leader);
                places(node).remove(leader);
            }
            members.addAll(family);
        }
        return members;
    }

    Set<Integer> membersBelow(Node top) {
        Set<Integer> members = new TreeSet<>();
        top.subtree().forEach(node -> members.addAll(members(node)));
        return members;
    }

    boolean isPopulated(Node top) {
        return top.subtree().stream().anyMatch(node -> !members(node).isEmpty());
    }

    Node placeOf(Node root, int pid) {
        Map<Integer, Node> places = places(root);
        Node asLeader = places.get(pid);
        if (asLeader != null && processes.leadsFamily(pid)) {
            return asLeader;
        }
        if (!processes.mayBeInFamily(pid)) {
            return root;
        }
        return places.entrySet().stream()
                .filter(place -> processes.family(place.getKey()).contains(pid))
                .map(Map.Entry::getValue)
                .findAny()
                .orElse(root);
    }

    private Map<Integer, Node> places(Node inHierarchy) {
        List<Node> lineage = inHierarchy.lineage();
        return placesByRoot.computeIfAbsent(lineage.get(lineage.size() - 1), root -> new HashMap<>());
    }

    /** v1 holds back even SIGKILL from a frozen process. */
    void kill(int pid) {
        if (version == CgroupVersion.V1
                && placeOf(root(Controller.FREEZER), pid).isFrozen()) {
            killedWhileFrozen.add(pid);
        } else {
            processes.kill(pid);
        }
    }

    void deliverHeldKills() {
        List<Integer> held = List.copyOf(killedWhileFrozen);
        killedWhileFrozen.clear();
        held.forEach(this::kill);
    }

    void countOomKill(Node victim) {
        for (Node node : version == CgroupVersion.V1 ? List.of(victim) : victim.lineage()) {
            node.memory.oomKills++;
            flag(node, version == CgroupVersion.V1 ? V1Files.OOM_CONTROL : V2Files.MEMORY_EVENTS);
        }
    }

    void flag(Node node, String file) {
        flags.add(new Flag(node, file));
    }

    List<Flag> takeFlags() {
        List<Flag> taken = List.copyOf(flags);
        flags.clear();
        return taken;
    }
}
