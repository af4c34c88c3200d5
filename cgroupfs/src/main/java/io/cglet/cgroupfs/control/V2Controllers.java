package io.cglet.cgroupfs.control;

import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.CgroupTarget;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.ControlValue;
import io.cglet.cgroupfs.Controller;
import io.cglet.cgroupfs.Cpuset;
import io.cglet.cgroupfs.linux.Errno;
import io.cglet.cgroupfs.linux.KernelException;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Enables controllers down the tree during one pass, and remembers why any could not be. */
final class V2Controllers {
    static final String SUBTREE_CONTROL = "cgroup.subtree_control";
    static final String AVAILABLE = "cgroup.controllers";
    /** Every cgroup has it but the machine's root. */
    static final String EVENTS = "cgroup.events";

    private final Tree tree;
    private final Set<Controller> wanted;
    private final Map<CgroupPath, Map<Controller, String>> refusals = new HashMap<>();

    V2Controllers(Tree tree, Set<Controller> wanted) {
        this.tree = tree;
        this.wanted = wanted;
    }

    /** Those from which usage is read, whether or not they limit anything, and the others only where they do. */
    static Set<Controller> neededBy(List<CgroupTarget> targets) {
        Set<Controller> needed = EnumSet.of(Controller.CPU, Controller.MEMORY, Controller.PIDS, Controller.IO);
        for (CgroupTarget target : targets) {
            if (!target.settings().hugePagesMax().isEmpty()) {
                needed.add(Controller.HUGETLB);
            }
            if (!target.settings().cpuset().equals(Cpuset.INHERITED)) {
                needed.add(Controller.CPUSET);
            }
        }
        return needed;
    }

    static Set<Controller> listedIn(Directory directory, String file) throws KernelException {
        List<String> names = List.of(directory.read(file).orElse("").split(" ", -1));
        Set<Controller> listed = EnumSet.allOf(Controller.class);
        listed.removeIf(controller -> !names.contains(controller.kernelName(CgroupVersion.V2)));
        return listed;
    }

    /** Gives the cgroup each wanted controller that can be had, and says why others were refused. */
    Map<Controller, String> enableFor(CgroupPath path) {
        CgroupPath parent = path.parent();
        if (path.isRoot() || !tree.isOurs(parent)) {
            return Map.of();
        }
        Map<Controller, String> refused = refusals.get(parent);
        if (refused == null) {
            refused = new EnumMap<>(Controller.class);
            refused.putAll(enableFor(parent));
            enableIn(tree.primary(parent), refused);
            refusals.put(parent, refused);
        }
        return refused;
    }

    private void enableIn(Directory directory, Map<Controller, String> refused) {
        Set<Controller> lacking = EnumSet.copyOf(wanted);
        try {
            lacking.retainAll(listedIn(directory, AVAILABLE));
            lacking.removeAll(listedIn(directory, SUBTREE_CONTROL));
            // The kernel would let cpu and pids through, and then refuse processes in every child.
            if (!lacking.isEmpty()
                    && directory.has(EVENTS)
                    && !directory.read(Directory.PROCS).orElse("").isEmpty()) {
                throw new KernelException(Errno.EBUSY, "enable controllers in " + directory.path())
                        .because(Advice.NO_INTERNAL_PROCESSES + "; move its processes to a child");
            }
        } catch (KernelException e) {
            lacking.forEach(controller -> refused.put(controller, String.valueOf(e.getMessage())));
            return;
        }
        // One at a time, because a write fails as a whole.
        for (Controller controller : lacking) {
            try {
                directory.write(SUBTREE_CONTROL, "+" + controller.kernelName(CgroupVersion.V2));
            } catch (KernelException e) {
                refused.put(controller, String.valueOf(e.getMessage()));
            }
        }
    }

    String whyMissing(CgroupPath path, ControlValue value) throws KernelException {
        Controller controller = value.setting().controller();
        if (listedIn(tree.primary(path), AVAILABLE).contains(controller)) {
            return "this kernel has no " + value.file() + " in " + path
                    + "; it is too old, or built or booted without it";
        }
        String name = controller.kernelName(CgroupVersion.V2);
        return enableFor(path)
                .getOrDefault(
                        controller,
                        "the " + name + " controller is not available in " + path
                                + "; have it delegated (systemd: Delegate=" + name
                                + ", for an ordinary user in user@.service), and check cgroup_disable in /proc/cmdline");
    }
}
