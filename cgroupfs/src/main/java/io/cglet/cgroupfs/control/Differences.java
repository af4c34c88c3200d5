package io.cglet.cgroupfs.control;

import io.cglet.cgroupfs.BlockDevice;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.CgroupTarget;
import io.cglet.cgroupfs.ControlValue;
import io.cglet.cgroupfs.Setting;
import io.cglet.cgroupfs.linux.Errno;
import io.cglet.cgroupfs.linux.KernelException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;

/** How one cgroup's files differ from what is wanted, and the means to write them. The caller chooses the order. */
final class Differences {
    private final Tree tree;
    private final CgroupTarget target;
    private final CgroupPath path;
    private final Pass pass;
    private final Map<String, ControlValue> wanted = new LinkedHashMap<>();
    private final Map<String, String> found = new HashMap<>();
    private final List<ControlValue> absent = new ArrayList<>();

    /** Work on the kernel that counts for one setting. */
    interface Step {
        void run() throws KernelException;
    }

    /** Why a file is missing. Empty if the setting holds without it. */
    interface Diagnosis {
        Optional<String> of(ControlValue value) throws KernelException;
    }

    Differences(Tree tree, CgroupTarget target, Pass pass) {
        this.tree = tree;
        this.target = target;
        this.path = target.path();
        this.pass = pass;
        for (ControlValue value :
                tree.mounts().version().render(target.settings(), tree.kernel().pageSize())) {
            if (target.owns(value.setting())) {
                compare(value);
            }
        }
    }

    boolean owns(Setting setting) {
        return target.owns(setting);
    }

    void compare(ControlValue value) {
        wanted.put(value.file(), value);
        attempt(value.setting(), () -> {
            Optional<String> text = read(value);
            if (text.isPresent()) {
                found.put(value.file(), text.get());
            } else {
                absent.add(value);
            }
        });
    }

    boolean lacksFiles() {
        return !absent.isEmpty();
    }

    void rereadAbsentFiles() {
        List<ControlValue> again = List.copyOf(absent);
        absent.clear();
        again.forEach(this::compare);
    }

    CgroupPath path() {
        return path;
    }

    /** Records a failure for each value other than the default that has no file. */
    void reportMissing(Diagnosis why) {
        for (ControlValue value : absent) {
            if (value.isDefault()) {
                continue;
            }
            attempt(
                    value.setting(),
                    () -> (target.only().isPresent()
                                    ? Optional.of(path + " has no " + value.file()
                                            + "; its owner has not enabled that controller")
                                    : why.of(value))
                            .ifPresent(message -> fail(value.setting(), message)));
        }
    }

    boolean wants(String file) {
        return wanted.containsKey(file);
    }

    boolean has(String file) {
        return found.containsKey(file);
    }

    boolean differs(String file) {
        return has(file) && !found(file).equals(wanted(file));
    }

    String found(String file) {
        return Objects.requireNonNull(found.get(file), file);
    }

    String wanted(String file) {
        return value(file).text();
    }

    /** Whether a file that holds one number, or "max", is to go down. */
    boolean falls(String file) {
        return differs(file) && number(wanted(file)) < number(found(file));
    }

    static long number(String text) {
        return text.equals("max") ? Long.MAX_VALUE : Long.parseLong(text);
    }

    /** Writes the file if it differs. */
    void settle(String file) {
        if (differs(file)) {
            attempt(value(file).setting(), () -> write(file));
        }
    }

    /** Writes the files that differ, of all settings but these. */
    void settleAllBut(Set<Setting> ordered) {
        wanted.values().stream()
                .filter(value -> !ordered.contains(value.setting()))
                .forEach(value -> settle(value.file()));
    }

    /** Writes the wanted text and reads it back. */
    void write(String file) throws KernelException {
        directory(value(file)).write(file, wanted(file));
        readBack(file, true);
    }

    /** The kernel refuses a quota below the burst and a burst above the quota. */
    void settleAroundBurst(String burstFile, Runnable settleQuota) {
        boolean burstFirst = falls(burstFile);
        if (burstFirst) {
            settle(burstFile);
        }
        settleQuota.run();
        if (!burstFirst) {
            settle(burstFile);
        }
    }

    /** Settles a file that takes one disk for each write. A disk that is refused does not hold up the others. */
    void settleDisks(String file, String unlimited) {
        if (!differs(file)) {
            return;
        }
        Map<BlockDevice, String> now = byDisk(found(file));
        Map<BlockDevice, String> goal = byDisk(wanted(file));
        now.keySet().forEach(disk -> goal.putIfAbsent(disk, disk + " " + unlimited));
        boolean allTaken = true;
        for (Map.Entry<BlockDevice, String> line : goal.entrySet()) {
            if (!line.getValue().equals(now.get(line.getKey()))) {
                allTaken &= attempt(Setting.IO_MAX, () -> directory(value(file)).write(file, line.getValue()));
            }
        }
        boolean mustMatch = allTaken;
        attempt(Setting.IO_MAX, () -> readBack(file, mustMatch));
    }

    void readBack(String file, boolean mustMatch) throws KernelException {
        ControlValue value = value(file);
        String text =
                read(value).orElseThrow(() -> new KernelException(Errno.ENOENT, "read back " + file + " of " + path));
        // A write counts even if another writer has undone it already, or a quick one would never be seen as a
        // conflict.
        String written = mustMatch ? value.text() : text;
        if (!written.equals(found(file))) {
            pass.changed(path, value.setting(), file, found(file), written);
        }
        found.put(file, text);
        if (mustMatch && !text.equals(value.text())) {
            fail(
                    value.setting(),
                    file + " of " + path + " reads \"" + text + "\" after \"" + value.text()
                            + "\" was written; something else may be writing to it");
        }
    }

    /** Records a refusal as a failure of the setting, and says whether there was none. */
    boolean attempt(Setting setting, Step step) {
        try {
            step.run();
            return true;
        } catch (KernelException e) {
            fail(setting, String.valueOf(e.getMessage()));
            return false;
        }
    }

    void fail(Setting setting, String message) {
        pass.failed(path, setting, message);
    }

    void holdBack(String file, long usageBytes) {
        pass.heldBack(path, usageBytes, number(wanted(file)));
    }

    private ControlValue value(String file) {
        return Objects.requireNonNull(wanted.get(file), file);
    }

    private Directory directory(ControlValue value) {
        return tree.of(value.setting().controller(), path);
    }

    /** The kernel lists disks in no set order. */
    private Optional<String> read(ControlValue value) throws KernelException {
        Optional<String> text = directory(value).read(value.file());
        return value.setting() == Setting.IO_MAX
                ? text.map(lines -> String.join("\n", byDisk(lines).values()))
                : text;
    }

    private static Map<BlockDevice, String> byDisk(String text) {
        Map<BlockDevice, String> lines = new TreeMap<>();
        text.lines().forEach(line -> lines.put(BlockDevice.parse(line.substring(0, line.indexOf(' '))), line));
        return lines;
    }
}
