package io.cglet.cgroupfs.mounts;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A line of /proc/self/mountinfo; see proc_pid_mountinfo(5).
 *
 * @param flags the options of this mount
 * @param options those of its file system
 */
record Mount(
        String id,
        String parentId,
        String root,
        String point,
        boolean readOnly,
        List<String> flags,
        String type,
        String source,
        List<String> options) {
    private static final Pattern OCTAL_ESCAPE = Pattern.compile("\\\\([0-7]{3})");
    private static final int FIXED_FIELDS = 6;

    static List<Mount> ofThisProcess() throws IOException {
        return parseAll(new String(Files.readAllBytes(Path.of("/proc/self/mountinfo")), UTF_8));
    }

    /** For a thread that may have a mount namespace of its own. */
    static List<Mount> ofThisThread() throws IOException {
        return parseAll(new String(Files.readAllBytes(Path.of("/proc/thread-self/mountinfo")), UTF_8));
    }

    static List<Mount> parseAll(String mountinfo) {
        List<Mount> mounts = new ArrayList<>();
        for (String line : mountinfo.split("\n", -1)) {
            if (!line.isEmpty()) {
                mounts.add(parse(line));
            }
        }
        return mounts;
    }

    private static Mount parse(String line) {
        List<String> fields = List.of(line.split(" ", -1));
        int dash = fields.indexOf("-");
        if (dash < FIXED_FIELDS || fields.size() < dash + 4) {
            throw new IllegalArgumentException("not a line of mountinfo: " + line);
        }
        List<String> options = List.of(fields.get(dash + 3).split(",", -1));
        List<String> flags = List.of(fields.get(5).split(",", -1));
        boolean readOnly = flags.contains("ro") || options.contains("ro");
        return new Mount(
                fields.get(0),
                fields.get(1),
                unescape(fields.get(3)),
                unescape(fields.get(4)),
                readOnly,
                flags,
                fields.get(dash + 1),
                unescape(fields.get(dash + 2)),
                options);
    }

    private static String unescape(String field) {
        if (field.indexOf('\\') < 0) {
            return field;
        }
        return OCTAL_ESCAPE
                .matcher(field)
                .replaceAll(
                        escape -> Matcher.quoteReplacement(Character.toString(Integer.parseInt(escape.group(1), 8))));
    }

    /** The table also lists mounts that later ones have covered. Its order says nothing of which came later. */
    boolean isReachable(List<Mount> table) {
        for (Mount other : table) {
            if (other.isChildOf(id) && other.point.equals(point)) {
                return false;
            }
        }
        return !isBelowCoveredFolder(table);
    }

    private boolean isBelowCoveredFolder(List<Mount> table) {
        for (Mount other : table) {
            boolean covers =
                    other.isChildOf(parentId) && !other.point.equals("/") && point.startsWith(other.point + "/");
            if (covers || (isChildOf(other.id) && other.isBelowCoveredFolder(table))) {
                return true;
            }
        }
        return false;
    }

    private boolean isChildOf(String mountId) {
        return parentId.equals(mountId) && !id.equals(mountId);
    }
}
