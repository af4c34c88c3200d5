package io.cglet.cgroupfs.subtree;

import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.RealCgroups;
import io.cglet.cgroupfs.Setting;
import io.cglet.cgroupfs.linux.Identity;
import io.cglet.cgroupfs.mounts.CgroupMounts;
import io.cglet.cgroupfs.mounts.Hierarchy;
import io.cglet.cgroupfs.systemd.Systemd;
import io.cglet.cgroupfs.watch.Watcher;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/** Works out how a subtree can be had and what it could enforce. Only reads, so claim and doctor cannot disagree. */
final class DelegationCheck {
    private static final String WRITABLE_CONTAINER = "run the container with --privileged (Docker, Podman) or with"
            + " --systemd=always (Podman); elsewhere, remount it read-write";

    private final Identity identity = Identity.current();
    private final List<Finding> findings = new ArrayList<>();
    private final Optional<DelegationMode> delegationMode;

    /** An earlier claim made without systemd wins over whatever this process could get now: it may hold pods. */
    DelegationCheck(Watcher watcher, EarlierOrigin earlier) {
        delegationMode = check(watcher, earlier);
    }

    List<Finding> findings() {
        return List.copyOf(findings);
    }

    /** Empty if any finding is a failure. */
    Optional<DelegationMode> delegationMode() {
        return delegationMode.filter(found -> findings.stream().noneMatch(f -> f.level() == Finding.Level.FAILURE));
    }

    /** For a caller that needs only some controllers, and finds out for itself whether it has them. */
    Optional<DelegationMode> delegationModeWithAnyControllers() {
        return delegationMode;
    }

    private Optional<DelegationMode> check(Watcher watcher, EarlierOrigin earlier) {
        try {
            CgroupMounts mounts = CgroupMounts.detect();
            findings.add(Finding.ok(describe(mounts)));
            Optional<DelegationMode> found = choose(mounts, earlier.find(mounts));
            if (found.isPresent()) {
                Set<Setting> enforceable = RealCgroups.open(found.get().mounts(), watcher)
                        .enforceable(found.get().parent());
                findings.addAll(Enforceable.findings(mounts.version(), enforceable, howToGetControllers(found.get())));
            }
            return found;
        } catch (IOException e) {
            return fail(
                    String.valueOf(e.getMessage()),
                    "cglet needs a mounted cgroup file system that shows its own cgroup");
        }
    }

    private static String describe(CgroupMounts mounts) {
        Path point = mounts.primary().mountPoint();
        return switch (mounts.mode()) {
            case V2 -> "cgroup v2 is mounted at " + point;
            case V1 -> "cgroup v1 is mounted under " + point.getParent();
            case HYBRID -> "cgroup v1 (hybrid) is mounted under " + point.getParent();
        };
    }

    private Optional<DelegationMode> choose(CgroupMounts mounts, Optional<Origin> earlier) throws IOException {
        for (Hierarchy hierarchy : mounts.hierarchies()) {
            if (hierarchy.readOnly()) {
                return fail(
                        hierarchy.mountPoint() + " is mounted read-only",
                        Systemd.isBooted()
                                ? "remount it read-write; in a unit, set ProtectControlGroups=no"
                                : WRITABLE_CONTAINER);
            }
        }
        if (earlier.isPresent()) {
            return nest(earlier.get());
        }
        if (!Systemd.isBooted()) {
            return nest(Origin.ofThisProcess(mounts));
        }
        return identity.isRoot() ? asRoot(mounts) : asUser(mounts);
    }

    private Optional<DelegationMode> asRoot(CgroupMounts mounts) {
        Systemd manager = Systemd.system();
        try {
            DelegationMode scope = new DelegationMode.Scope(mounts, manager, manager.cgroup(), false);
            findings.add(Finding.ok("systemd can delegate a subtree"));
            return Optional.of(scope);
        } catch (IOException e) {
            return fail("systemd does not answer: " + e.getMessage(), "see why with: systemctl status");
        }
    }

    private Optional<DelegationMode> asUser(CgroupMounts mounts) throws IOException {
        if (mounts.version() == CgroupVersion.V1) {
            return fail(
                    "on cgroup v1, systemd delegates no controller to an ordinary user",
                    "run cglet with sudo, or boot with systemd.unified_cgroup_hierarchy=1 for cgroup v2");
        }
        Origin origin = Origin.ofThisProcess(mounts);
        Systemd manager = Systemd.user(identity.uid());
        CgroupPath managerCgroup;
        try {
            managerCgroup = manager.cgroup();
        } catch (IOException absent) {
            // A system service with User= and Delegate=yes has no user manager, and needs none.
            return origin.unwritableFolders().isEmpty()
                    ? nest(origin)
                    : fail(
                            "no systemd user manager is running for " + user(),
                            "start one with: sudo loginctl enable-linger " + user() + "; or run cglet with sudo");
        }
        boolean outside = !origin.cgroup().startsWith(managerCgroup);
        if (outside && !manager.hasSessionBus()) {
            return fail(
                    "there is no D-Bus session bus through which to join the systemd user manager",
                    "install dbus-user-session and log in again, or start cglet with: systemd-run --user --scope cglet ...");
        }
        findings.add(Finding.ok("the systemd user manager of " + user() + " can delegate a subtree"));
        if (!Files.exists(Path.of("/var/lib/systemd/linger", user()))) {
            findings.add(Finding.warning(
                    "pods will be stopped when " + user() + " logs out",
                    "keep them with: sudo loginctl enable-linger " + user()));
        }
        return Optional.of(new DelegationMode.Scope(mounts, manager, managerCgroup, outside));
    }

    private Optional<DelegationMode> nest(Origin origin) {
        List<Path> unwritable = origin.unwritableFolders();
        if (!unwritable.isEmpty()) {
            String folders = unwritable.stream().map(Path::toString).collect(Collectors.joining(" "));
            return fail(
                    "no systemd manager can delegate a cgroup, and " + user() + " may not write to " + folders,
                    "run cglet as root, or start it in a cgroup whose folder and cgroup.* files belong to " + user());
        }
        findings.add(Finding.ok("a subtree can be made below " + origin.cgroup() + ", where cglet was started"));
        return Optional.of(new DelegationMode.Nest(origin));
    }

    private String howToGetControllers(DelegationMode found) {
        if (found instanceof DelegationMode.Scope && !identity.isRoot()) {
            return "sudo mkdir -p /etc/systemd/system/user@.service.d"
                    + " && printf '[Service]\\nDelegate=cpu memory pids io\\n'"
                    + " | sudo tee /etc/systemd/system/user@.service.d/delegate.conf"
                    + " && sudo systemctl daemon-reload; then log out and in again";
        }
        String kernel = "boot without cgroup_disable= (on a Raspberry Pi, add cgroup_enable=memory to cmdline.txt)";
        if (found.mounts().version() == CgroupVersion.V1) {
            return "mount the controller under /sys/fs/cgroup, and " + kernel;
        }
        return found instanceof DelegationMode.Nest
                ? "enable it in the parent cgroup's cgroup.subtree_control (for a container, on the host), and "
                        + kernel
                : kernel;
    }

    /** The JVM says "?" for a user who has no name. */
    private String user() {
        String name = System.getProperty("user.name", "?");
        return name.equals("?") ? Integer.toUnsignedString(identity.uid()) : name;
    }

    private Optional<DelegationMode> fail(String text, String remedy) {
        findings.add(Finding.failure(text, remedy));
        return Optional.empty();
    }

    @FunctionalInterface
    interface EarlierOrigin {
        Optional<Origin> find(CgroupMounts mounts) throws IOException;
    }
}
