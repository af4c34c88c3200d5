package io.cglet.cgroupfs.systemd;

import io.cglet.cgroupfs.CgroupPath;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Overrides the properties of other owners' units, and takes that back.
 *
 * <p>{@code set-property --runtime} replaces a drop-in that is named after the property, and the administrator may have
 * one of that name. So the drop-in is then replaced again, by what it held before with cglet's lines below a mark. The
 * unit's files thus always tell what it would have without cglet, and a reboot takes all of cglet's lines away.
 */
public final class UnitOverrides {
    private static final String MARK =
            "# From here on written by cglet, which takes it out again. See: cglet explain\n";
    private static final String DRAFT = ".cglet";

    /** Drop-ins are read in the order of their names. */
    private static final String READ_LAST = "zzz-cglet.conf";

    /** systemd quotes a path that has a special character, such as the backslash in an escaped name. */
    private static final Pattern WORD = Pattern.compile("\"((?:\\\\.|[^\"\\\\])*)\"|(\\S+)");

    /** systemd passes over a value that it cannot parse, where set-property would fail. */
    private static final Pattern ASSIGNMENT = Pattern.compile(
            "\\s*(\\w+)\\s*=\\s*(|idle|yes|no|true|false|(?:/[^\\s%]+ +)?(?:infinity|[0-9]+(?:\\.[0-9]+)? *(?:[KMGTPEB%]|us|ms|s)?))\\s*");

    private final UnitManager manager;
    private final Path root;
    private boolean reloadDue;

    /** The machine's files are below {@code root}. */
    public UnitOverrides(UnitManager manager, Path root) {
        this.manager = manager;
        this.root = root;
    }

    public Unit describe(String name) throws IOException {
        for (boolean isTransient : List.of(false, true)) {
            commitDrafts(dropIns(name, isTransient)); // of an agent that died half-way
        }
        Map<String, String> shown =
                manager.show(name, List.of("LoadState", "Transient", "ControlGroup", "FragmentPath", "DropInPaths"));
        List<Unit.Assignment> assignments = new ArrayList<>();
        for (Path file : filesOf(shown)) {
            ownersPart(file)
                    .lines()
                    .map(ASSIGNMENT::matcher)
                    .filter(Matcher::matches)
                    .forEach(line -> assignments.add(new Unit.Assignment(file, line.group(1), line.group(2))));
        }
        return new Unit(
                name,
                "loaded".equals(shown.get("LoadState")),
                "yes".equals(shown.get("Transient")),
                Optional.ofNullable(shown.get("ControlGroup"))
                        .filter(path -> path.startsWith("/"))
                        .map(CgroupPath::of),
                List.copyOf(assignments));
    }

    /** Of two drop-ins with one name, that in /etc hides that in /run. */
    private List<Path> filesOf(Map<String, String> shown) {
        Map<String, Path> dropIns = new TreeMap<>();
        WORD.matcher(shown.getOrDefault("DropInPaths", ""))
                .results()
                .map(word ->
                        word.group(1) == null ? word.group(2) : word.group(1).replaceAll("\\\\(.)", "$1"))
                .sorted(Comparator.comparing(path -> !path.startsWith("/etc/")))
                .map(path -> Path.of(root.toString(), path))
                .filter(Files::exists)
                .forEach(file -> dropIns.putIfAbsent(nameOf(file), file));
        Stream<Path> fragment = Stream.ofNullable(shown.get("FragmentPath"))
                .filter(path -> !path.isEmpty())
                .map(path -> Path.of(root.toString(), path));
        return Stream.concat(fragment, dropIns.values().stream()).toList();
    }

    /**
     * Has systemd put values in force, and keep them through its reloads and the unit's restarts.
     *
     * @param overrides all that the unit is to have from now on
     * @param released properties that go back to what the unit's own files say
     */
    public void set(Unit unit, Map<String, List<String>> overrides, Set<String> released) throws IOException {
        Path folder = Files.createDirectories(dropIns(unit.name(), unit.isTransient()));
        Map<String, List<String>> all = new TreeMap<>(overrides);
        for (String property : released) {
            all.putIfAbsent(property, ownersValues(unit, property));
            // systemd stores a percentage under this name.
            draft(folder.resolve(dropInOf(property + "Scale")), "");
        }
        for (String property : all.keySet()) {
            draft(
                    folder.resolve(dropInOf(property)),
                    overrides.containsKey(property) ? section(unit, Map.of(property, overrides.get(property))) : "");
        }
        boolean overruled = unit.assignments().stream()
                .anyMatch(it -> overrides.containsKey(it.property()) && isReadLater(it, folder));
        draft(folder.resolve(READ_LAST), overruled ? section(unit, overrides) : "");
        try {
            if (!all.isEmpty()) {
                manager.setProperties(unit.name(), lines(all));
            }
        } finally {
            commitDrafts(folder);
        }
        // An instance that has ended, as of a service for each connection, is no longer loaded.
        reloadDue |= !released.isEmpty()
                && !unit.isTransient()
                && (unit.cgroup().isPresent() || !unit.name().contains("@"));
    }

    /**
     * Differs once anybody has set a property of the unit, or edited it. Its cgroup need not show that, since the kernel
     * may have refused systemd's write.
     */
    public List<String> revisionOf(String name) throws IOException {
        List<String> revision = new ArrayList<>();
        for (Path folder : List.of(
                dropIns(name, false),
                dropIns(name, true),
                root.resolve("etc/systemd/system.control/" + name + ".d"),
                root.resolve("etc/systemd/system/" + name + ".d"))) {
            list(folder).stream()
                    .sorted()
                    .map(Path::toFile)
                    .forEach(file -> revision.add(file + " " + file.length() + " " + file.lastModified()));
        }
        return revision;
    }

    /** For a unit that systemd does not have any more. */
    public void erase(String name) throws IOException {
        for (boolean isTransient : List.of(false, true)) {
            Path folder = dropIns(name, isTransient);
            for (Path file : list(folder)) {
                if (nameOf(file).endsWith(".conf") && read(file).contains(MARK)) {
                    draft(file, "");
                }
            }
            commitDrafts(folder);
        }
    }

    /** Until systemd reloads, {@code systemctl cat} fails on a drop-in that has been deleted, and other commands warn of it. */
    public void reloadIfDue() throws IOException {
        if (reloadDue) {
            reloadDue = false;
            manager.reload();
        }
    }

    private List<String> ownersValues(Unit unit, String property) throws IOException {
        List<String> values = unit.valuesOf(property);
        if (UnitProperties.isList(property)) {
            return Stream.concat(Stream.of(""), values.stream()).toList();
        }
        if (!values.isEmpty()) {
            return values;
        }
        if (property.equals("TasksMax") && !unit.name().endsWith(".slice")) {
            return List.of(manager.show("", List.of("DefaultTasksMax")).getOrDefault("DefaultTasksMax", "infinity"));
        }
        return List.of(property.equals(UnitProperties.V1_IO_ACCOUNTING) ? "no" : "");
    }

    /** Whether it would win over set-property's drop-in at the next reload. */
    private static boolean isReadLater(Unit.Assignment assignment, Path folder) {
        Path file = assignment.file();
        String own = dropInOf(assignment.property());
        return nameOf(file).endsWith(".conf") && nameOf(file).compareTo(own) >= 0 && !file.equals(folder.resolve(own));
    }

    private Path dropIns(String unit, boolean isTransient) {
        return root.resolve("run/systemd/" + (isTransient ? "transient/" : "system.control/") + unit + ".d");
    }

    private static String dropInOf(String property) {
        return "50-" + property + ".conf";
    }

    private static String section(Unit unit, Map<String, List<String>> properties) {
        String type = unit.name().substring(unit.name().lastIndexOf('.') + 1);
        return MARK + "[" + Character.toUpperCase(type.charAt(0)) + type.substring(1) + "]\n"
                + String.join("\n", lines(properties)) + "\n";
    }

    private static List<String> lines(Map<String, List<String>> properties) {
        return properties.entrySet().stream()
                .flatMap(it -> it.getValue().stream().map(value -> it.getKey() + "=" + value))
                .toList();
    }

    /** Written before set-property runs, so that the owner's part outlives a crash, and systemd finds no file newer than its own. */
    private static void draft(Path file, String ours) throws IOException {
        Path partial = file.resolveSibling(nameOf(file) + ".new");
        try {
            Files.writeString(partial, ownersPart(file) + ours, StandardCharsets.ISO_8859_1);
            Files.move(partial, file.resolveSibling(nameOf(file) + DRAFT), StandardCopyOption.ATOMIC_MOVE);
        } finally {
            Files.deleteIfExists(partial);
        }
    }

    private static void commitDrafts(Path folder) throws IOException {
        List<Path> files = list(folder);
        for (Path draft : files) {
            if (nameOf(draft).endsWith(DRAFT)) {
                Path file = draft.resolveSibling(
                        nameOf(draft).substring(0, nameOf(draft).length() - DRAFT.length()));
                if (Files.size(draft) == 0) {
                    Files.deleteIfExists(file);
                    Files.delete(draft);
                } else {
                    Files.move(draft, file, StandardCopyOption.ATOMIC_MOVE);
                }
            }
        }
        if (!files.isEmpty() && list(folder).isEmpty()) {
            Files.deleteIfExists(folder);
        }
    }

    private static String ownersPart(Path file) throws IOException {
        String text = read(file);
        return text.contains(MARK)
                ? text.substring(0, text.indexOf(MARK))
                : text.isEmpty() || text.endsWith("\n") ? text : text + "\n";
    }

    /** In an encoding that gives back every byte. */
    private static String read(Path file) throws IOException {
        try {
            return Files.readString(file, StandardCharsets.ISO_8859_1);
        } catch (NoSuchFileException e) {
            return "";
        }
    }

    private static List<Path> list(Path folder) throws IOException {
        try (Stream<Path> files = Files.list(folder)) {
            return files.toList();
        } catch (NoSuchFileException e) {
            return List.of();
        }
    }

    private static String nameOf(Path file) {
        return String.valueOf(file.getFileName());
    }
}
