package io.cglet.cgroupfs.systemd;

import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.Limit;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * A unit as systemd has it now, with what its files say apart from cglet's overrides.
 *
 * @param isTransient whether it has no unit file of its own, and is forgotten when it ends
 * @param cgroup empty while it is stopped
 * @param assignments in the order in which systemd reads them
 */
public record Unit(
        String name, boolean isLoaded, boolean isTransient, Optional<CgroupPath> cgroup, List<Assignment> assignments) {
    private static final Pattern NAME =
            Pattern.compile("[\\w:.\\\\@][-\\w:.\\\\@]*\\.(service|scope|slice|socket|mount|swap)");
    private static final Pattern SIZE = Pattern.compile("([0-9]+(?:\\.[0-9]+)?) *([KMGTPEB%]?)");

    /** One line of a unit file or a drop-in. */
    public record Assignment(Path file, String property, String value) {}

    /** Whether the cgroup is where the machine's systemd would have a unit of that name. */
    public static boolean mayOwn(CgroupPath path) {
        return NAME.matcher(path.name()).matches()
                && path.parent().names().stream().allMatch(name -> name.endsWith(".slice"));
    }

    /** What the files give a property in the end: one value, or those of a list. Empty if they leave it at its default. */
    public List<String> valuesOf(String property) {
        List<String> values = new ArrayList<>();
        for (Assignment it : assignments) {
            if (it.property().equals(property)) {
                if (it.value().isEmpty() || !UnitProperties.isList(property)) {
                    values.clear();
                }
                values.add(it.value());
            }
        }
        values.remove("");
        return values;
    }

    /** The memory limit that its files ask for, if they do. */
    public Optional<Limit> memoryMax(Bytes machineMemory) {
        return Stream.of(UnitProperties.MEMORY_MAX, "MemoryLimit")
                .flatMap(property -> valuesOf(property).stream())
                .findFirst()
                .map(text -> {
                    Matcher size = SIZE.matcher(text);
                    if (!size.matches()) {
                        return Limit.UNLIMITED;
                    }
                    String suffix = size.group(2);
                    double unit = suffix.equals("%")
                            ? machineMemory.value() / 100.0
                            : Math.pow(1024, "BKMGTPE".indexOf(suffix));
                    return Limit.of((long) (Double.parseDouble(size.group(1)) * unit));
                });
    }
}
