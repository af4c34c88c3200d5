package io.cglet.cgroupfs.simulated;

import io.cglet.cgroupfs.Controller;
import io.cglet.cgroupfs.IdSet;
import io.cglet.cgroupfs.linux.Errno;
import java.util.List;

/** The cpuset controller's files and rules, after validate_change in kernel/cgroup/cpuset.c. */
record CpusetFiles(Machine machine) {
    private static final String CPUS = "cpuset.cpus";
    private static final String MEMS = "cpuset.mems";

    void addV1(FileTable table) {
        for (String file : List.of(CPUS, MEMS)) {
            table.add(
                    file,
                    node -> node.enabledForChildren.contains(Controller.CPUSET),
                    node -> own(node, file),
                    (node, text) -> {
                        IdSet ids = parse(node, file, text);
                        Refusal.unless(
                                node.children.values().stream().allMatch(child -> ids.containsAll(own(child, file))),
                                Errno.EBUSY);
                        Refusal.unless(
                                node.parent != null && own(node.parent, file).containsAll(ids), Errno.EACCES);
                        node.cpuset.put(file, ids);
                    });
        }
    }

    void addV2(FileTable table) {
        for (String file : List.of(CPUS, MEMS)) {
            table.add(
                    file,
                    node -> node.has(Controller.CPUSET),
                    node -> own(node, file),
                    (node, text) -> node.cpuset.put(file, parse(node, file, text)));
            table.add(
                    file + ".effective",
                    node -> node.parent == null
                            ? machine.controllers.contains(Controller.CPUSET)
                            : node.has(Controller.CPUSET),
                    node -> effective(node, file));
        }
    }

    boolean isFilled(Node node) {
        return !own(node, CPUS).isEmpty() && !own(node, MEMS).isEmpty();
    }

    private IdSet ofMachine(String file) {
        return file.equals(CPUS) ? machine.hardware.cpus() : machine.hardware.memoryNodes();
    }

    private IdSet own(Node node, String file) {
        return node.parent == null ? ofMachine(file) : node.cpuset.getOrDefault(file, IdSet.EMPTY);
    }

    private IdSet effective(Node node, String file) {
        IdSet above = node.parent == null ? ofMachine(file) : effective(node.parent, file);
        IdSet granted = own(node, file).within(above);
        return granted.isEmpty() ? above : granted;
    }

    private IdSet parse(Node node, String file, String text) {
        IdSet ids;
        try {
            ids = IdSet.parse(text);
        } catch (IllegalArgumentException e) {
            throw new Refusal(Errno.EINVAL);
        }
        Refusal.unless(ofMachine(file).containsAll(ids), Errno.EINVAL);
        Refusal.unless(!ids.isEmpty() || own(node, file).isEmpty() || !machine.isPopulated(node), Errno.ENOSPC);
        return ids;
    }
}
