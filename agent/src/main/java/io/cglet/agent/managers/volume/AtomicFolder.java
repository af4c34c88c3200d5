package io.cglet.agent.managers.volume;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.cglet.agent.base.Folders;
import io.cglet.agent.base.Modes;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.FileAttribute;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.OptionalLong;
import java.util.Set;
import java.util.TreeMap;
import java.util.UUID;
import java.util.stream.Collectors;

/**
 * A folder whose files all change at once, laid out as the kubelet's are: each name links through {@code ..data} to
 * the present version. Containers mount it read-only, so nothing in it is theirs.
 *
 * @param group the pod's fsGroup, which gets to read every file
 */
record AtomicFolder(Path folder, OptionalLong group) {
    private static final String DATA = "..data";
    private static final int GROUP_READS = 0440;
    private static final FileAttribute<?> OWNER_ONLY =
            PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-------"));

    boolean isFilled() {
        return Files.isDirectory(folder.resolve(DATA));
    }

    void write(Map<String, Projection.File> files) throws IOException {
        // The version is named for its content, so that there is nothing to compare and the next agent agrees.
        String version = ".."
                + UUID.nameUUIDFromBytes(new TreeMap<>(files)
                        .entrySet().stream()
                                .map(it -> it.getKey() + "\0" + it.getValue().mode() + "\0"
                                        + it.getValue().owner().stream()
                                                .mapToObj(uid -> "owner " + uid + "\0")
                                                .collect(Collectors.joining())
                                        + it.getValue().content() + "\0")
                                .collect(Collectors.joining("", group + "\0", ""))
                                .getBytes(UTF_8));
        Path data = folder.resolve(DATA);
        if (!Files.isSymbolicLink(data)
                || !Files.readSymbolicLink(data).toString().equals(version)) {
            fill(folder.resolve(version), files);
            Path next = folder.resolve(DATA + "_tmp");
            Files.deleteIfExists(next);
            Files.move(Files.createSymbolicLink(next, Path.of(version)), data, StandardCopyOption.ATOMIC_MOVE);
        }
        Set<String> names = new HashSet<>(List.of(DATA, version));
        for (Path shown : Folders.list(folder.resolve(version))) {
            String name = String.valueOf(shown.getFileName());
            names.add(name);
            if (!Files.isSymbolicLink(folder.resolve(name))) {
                Folders.remove(folder.resolve(name)); // made for a subPath that named this key before it was there
                Files.createSymbolicLink(folder.resolve(name), Path.of(DATA, name));
            }
        }
        for (Path old : Folders.list(folder)) {
            String name = String.valueOf(old.getFileName());
            // Anything else is where another volume is mounted.
            if (!names.contains(name) && (name.startsWith("..") || Files.isSymbolicLink(old))) {
                Folders.remove(old);
            }
        }
    }

    private void fill(Path version, Map<String, Projection.File> files) throws IOException {
        Folders.remove(version);
        makeFolder(version);
        for (Map.Entry<String, Projection.File> file : files.entrySet()) {
            Path path = version.resolve(file.getKey()).normalize();
            makeFolder(Objects.requireNonNull(path.getParent()));
            // Closed to others from the start, since a container may be looking.
            Files.write(Files.createFile(path, OWNER_ONLY), file.getValue().bytes());
            if (file.getValue().owner().isPresent()) {
                Files.setAttribute(
                        path, "unix:uid", (int) file.getValue().owner().getAsLong());
            }
            Modes.set(path, file.getValue().mode() | (group.isPresent() ? GROUP_READS : 0), group);
        }
    }

    private void makeFolder(Path path) throws IOException {
        if (!Files.isDirectory(path)) {
            makeFolder(Objects.requireNonNull(path.getParent()));
            Modes.set(Files.createDirectory(path), 0755, group);
        }
    }
}
