package io.cglet.agent.inspect;

import io.cglet.agent.inspect.CgroupIdentity.Kind;
import io.cglet.cgroupfs.CgroupPath;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** Which cgroups the views show. Each list has parents before their children. */
public record Selection(Inventory inventory, Optional<String> namespace) {

    /** Everything from {@code top} to {@code depth} levels below it. */
    public List<CgroupIdentity> everything(CgroupPath top, int depth) {
        return select(top, depth, true);
    }

    /**
     * Down to units and containers. What those have made inside themselves is left out, unless it leads to more of
     * them, and so are units with no task and those of conmon.
     */
    public List<CgroupIdentity> outline(CgroupPath top, int depth) {
        CgroupIdentity start = inventory.identify(top);
        return select(top, depth, isInside(start));
    }

    private List<CgroupIdentity> select(CgroupPath top, int depth, boolean all) {
        List<CgroupIdentity> found = new ArrayList<>();
        if (inventory.cgroups().exists(top)) {
            add(inventory.identify(top), depth, all, false, found);
            if (found.isEmpty()) {
                found.add(inventory.identify(top));
            }
        }
        return found;
    }

    private void add(CgroupIdentity identity, int depth, boolean all, boolean inside, List<CgroupIdentity> found) {
        found.add(identity);
        int size = found.size();
        boolean last = depth == 0 || (!all && identity.kind() == Kind.CONTAINER);
        for (CgroupPath child :
                last ? List.<CgroupPath>of() : inventory.cgroups().children(identity.path())) {
            add(inventory.identify(child), depth - 1, all, inside || isInside(identity), found);
        }
        if (found.size() == size && !(identity.isIn(namespace) && (all || isShown(identity, inside)))) {
            found.remove(size - 1);
        }
    }

    private static boolean isInside(CgroupIdentity identity) {
        return identity.kind() == Kind.UNIT || identity.container().isPresent();
    }

    private boolean isShown(CgroupIdentity identity, boolean inside) {
        return switch (identity.kind()) {
            case OTHER -> !inside;
            case UNIT, SLICE ->
                !CgroupNames.isMonitor(identity.name())
                        && inventory.cgroups().tasks(identity.path()).orElse(1) > 0;
            default -> true;
        };
    }

    /** The things that run, none within another: pods, other containers, units, and cgroups that are none of those. */
    public List<CgroupIdentity> workloads(CgroupPath top) {
        CgroupIdentity start = inventory.identify(top);
        if (start.kind() == Kind.POD) {
            return parts(top);
        }
        List<CgroupIdentity> outline = select(top, Integer.MAX_VALUE, false);
        List<CgroupIdentity> workloads = new ArrayList<>();
        for (int i = 0; i < outline.size(); i++) {
            CgroupIdentity it = outline.get(i);
            boolean leaf = i + 1 == outline.size() || !outline.get(i + 1).path().startsWith(it.path());
            boolean grouping = it.kind() == Kind.PODS || it.kind() == Kind.TIER;
            if (it.isIn(namespace)
                    && (it.kind() == Kind.POD || (leaf && !grouping && (it.pod().isEmpty() || i == 0)))) {
                workloads.add(it);
            }
        }
        return workloads;
    }

    /** The cgroups directly below one. */
    public List<CgroupIdentity> parts(CgroupPath parent) {
        return inventory.children(parent);
    }
}
