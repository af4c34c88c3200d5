package io.cglet.cgroupfs.control;

import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.CgroupTarget;
import io.cglet.cgroupfs.Convergence;
import io.cglet.cgroupfs.Setting;
import io.cglet.cgroupfs.linux.KernelException;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** Collects what one call of converge did. */
final class Pass {
    private final Set<CgroupPath> created = new LinkedHashSet<>();
    private final List<Convergence.Change> changes = new ArrayList<>();
    private final List<Convergence.HeldBack> heldBack = new ArrayList<>();
    private final List<Convergence.Failure> failures = new ArrayList<>();

    /** Makes the target's cgroup in every hierarchy, unless it has another owner. Says whether it is there. */
    boolean make(Tree tree, CgroupTarget target) {
        CgroupPath path = target.path();
        try {
            tree.requireOurs(path);
            if (target.only().isPresent()) {
                return tree.primary(path).exists();
            }
            tree.make(path, created);
            return true;
        } catch (KernelException e) {
            failures.add(new Convergence.Failure(path, Optional.empty(), String.valueOf(e.getMessage())));
            return false;
        }
    }

    void changed(CgroupPath path, Setting setting, String file, String from, String to) {
        changes.add(new Convergence.Change(path, setting, file, from, to));
    }

    void heldBack(CgroupPath path, long usageBytes, long wantedBytes) {
        heldBack.add(new Convergence.HeldBack(path, new Bytes(usageBytes), new Bytes(wantedBytes)));
    }

    void failed(CgroupPath path, Setting setting, String message) {
        failures.add(new Convergence.Failure(path, Optional.of(setting), message));
    }

    Convergence result() {
        return new Convergence(List.copyOf(created), changes, heldBack, failures);
    }
}
