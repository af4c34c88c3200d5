package io.cglet.agent.inspect;

import io.cglet.agent.inspect.Occupant.Kind;
import io.cglet.agent.model.api.PodKey;
import io.cglet.cgroupfs.CgroupPath;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** Which cgroups the views show. Each list has parents before their children. */
public record Selection(Inventory inventory, Optional<String> namespace) {

    /** Everything from {@code top} to {@code depth} levels below it. */
    public List<Occupant> everything(CgroupPath top, int depth) {
        return select(top, depth, true);
    }

    /**
     * Down to units and containers. What those have made inside themselves is left out, unless it leads to more of
     * them, and so are units with no task and those of conmon.
     */
    public List<Occupant> outline(CgroupPath top, int depth) {
        Occupant start = inventory.identify(top);
        return select(top, depth, isInside(start));
    }

    private List<Occupant> select(CgroupPath top, int depth, boolean all) {
        List<Occupant> found = new ArrayList<>();
        if (inventory.cgroups().exists(top)) {
            add(inventory.identify(top), depth, all, false, found);
            if (found.isEmpty()) {
                found.add(inventory.identify(top));
            }
        }
        return found;
    }

    private void add(Occupant occupant, int depth, boolean all, boolean inside, List<Occupant> found) {
        found.add(occupant);
        int size = found.size();
        boolean last = depth == 0 || (!all && occupant.kind() == Kind.CONTAINER);
        for (CgroupPath child :
                last ? List.<CgroupPath>of() : inventory.cgroups().children(occupant.path())) {
            add(inventory.identify(child), depth - 1, all, inside || isInside(occupant), found);
        }
        if (found.size() == size && !(isInNamespace(occupant) && (all || isWorthALine(occupant, inside)))) {
            found.remove(size - 1);
        }
    }

    private static boolean isInside(Occupant occupant) {
        return occupant.kind() == Kind.UNIT || occupant.container().isPresent();
    }

    private boolean isWorthALine(Occupant occupant, boolean inside) {
        return switch (occupant.kind()) {
            case OTHER -> !inside;
            case UNIT, SLICE ->
                !CgroupNames.isMonitor(occupant.name())
                        && inventory.cgroups().tasks(occupant.path()).orElse(1) > 0;
            default -> true;
        };
    }

    private boolean isInNamespace(Occupant occupant) {
        return namespace.isEmpty()
                || namespace.equals(occupant.pod().flatMap(Occupant.PodRef::key).map(PodKey::namespace));
    }

    /** The things that run, none within another: pods, other containers, units, and cgroups that are none of those. */
    public List<Occupant> workloads(CgroupPath top) {
        Occupant start = inventory.identify(top);
        if (start.kind() == Kind.POD) {
            return parts(top);
        }
        List<Occupant> outline = select(top, Integer.MAX_VALUE, false);
        List<Occupant> workloads = new ArrayList<>();
        for (int i = 0; i < outline.size(); i++) {
            Occupant it = outline.get(i);
            boolean leaf = i + 1 == outline.size() || !outline.get(i + 1).path().startsWith(it.path());
            boolean grouping = it.kind() == Kind.PODS || it.kind() == Kind.TIER;
            if (isInNamespace(it)
                    && (it.kind() == Kind.POD || (leaf && !grouping && (it.pod().isEmpty() || i == 0)))) {
                workloads.add(it);
            }
        }
        return workloads;
    }

    /** The cgroups directly below one. */
    public List<Occupant> parts(CgroupPath parent) {
        return inventory.cgroups().children(parent).stream()
                .map(inventory::identify)
                .toList();
    }
}
