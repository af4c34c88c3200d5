package io.cglet.agent.inspect;

import io.cglet.agent.policy.resources.QosClass;
import io.cglet.cgroupfs.subtree.CommandCgroup;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;

/** How agents, runtimes and systemd name their cgroups. */
final class CgroupNames {
    static final String CRUN_LEAF = "container";

    private static final String SLICE = ".slice";
    private static final String SCOPE = ".scope";
    private static final int ID_LENGTH = 64;
    private static final List<String> UNIT_SUFFIXES = List.of(".service", SCOPE, ".socket", ".mount", ".swap");

    private CgroupNames() {}

    /** What holds an agent's {@code pods} and {@code shims}: a scope, or without systemd a plain cgroup. */
    static boolean isCgletTop(String name) {
        return name.equals("cglet")
                || name.equals("cglet-pods.scope")
                || (name.startsWith("cglet_") && !name.endsWith(SLICE) && !name.startsWith(CommandCgroup.PREFIX));
    }

    /** What holds an agent's pods under the systemd driver. */
    static boolean isCgletSlice(String name) {
        return name.endsWith("-pods" + SLICE) && isCgletTop(name.substring(0, name.indexOf('-')));
    }

    /** The last part of a slice's name, which repeats those of its ancestors; any other name as it is. */
    static String ownPart(String name) {
        return isSlice(name) ? name.substring(name.lastIndexOf('-') + 1, name.length() - SLICE.length()) : name;
    }

    static Optional<QosClass> tier(String name) {
        return switch (ownPart(name)) {
            case "burstable" -> Optional.of(QosClass.BURSTABLE);
            case "besteffort" -> Optional.of(QosClass.BEST_EFFORT);
            default -> Optional.empty();
        };
    }

    /** In a slice's name the UID's dashes are underscores. */
    static Optional<String> podUid(String name) {
        String own = ownPart(name);
        return own.startsWith("pod") && own.length() > "pod".length()
                ? Optional.of(
                        isSlice(name) ? own.substring("pod".length()).replace('_', '-') : own.substring("pod".length()))
                : Optional.empty();
    }

    /** The id in {@code ID}, {@code RUNTIME-ID} or {@code RUNTIME-ID.scope}. */
    static Optional<String> containerId(String name) {
        int end = name.endsWith(SCOPE) ? name.length() - SCOPE.length() : name.length();
        int start = end - ID_LENGTH;
        if (start < 0 || (start > 0 && name.charAt(start - 1) != '-') || isMonitor(name)) {
            return Optional.empty();
        }
        for (int i = start; i < end; i++) {
            if (!HexFormat.isHexDigit(name.charAt(i))) {
                return Optional.empty();
            }
        }
        return Optional.of(name.substring(start, end));
    }

    /** conmon only watches a container. */
    static boolean isMonitor(String name) {
        return name.contains("-conmon-");
    }

    static String shortId(String id) {
        return id.substring(0, 12);
    }

    static boolean isSlice(String name) {
        return name.endsWith(SLICE);
    }

    static boolean isUnit(String name) {
        for (String suffix : UNIT_SUFFIXES) {
            if (name.endsWith(suffix)) {
                return true;
            }
        }
        return false;
    }

    /** systemd and cglet both put an underscore before a name that could be taken for a control file. */
    static String unescaped(String name) {
        return name.startsWith("_") ? name.substring(1) : name;
    }
}
