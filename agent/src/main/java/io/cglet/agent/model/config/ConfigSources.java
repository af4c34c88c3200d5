package io.cglet.agent.model.config;

import io.cglet.agent.base.Refusal;
import io.cglet.agent.model.document.Documents;
import io.cglet.agent.model.document.Overlays;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.NotDirectoryException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Where a configuration comes from. As with the kubelet, the drop-ins override the file, and the flags override both.
 *
 * @param defaults what holds unless another source says otherwise
 * @param dropIns a folder, whose {@code *.conf} files count in the order of their names
 */
public record ConfigSources(
        List<Overlays.Source> defaults, Optional<Path> file, Optional<Path> dropIns, List<Overlays.Source> flags) {

    public static ConfigSources of(Optional<Path> file, Optional<Path> dropIns) {
        return new ConfigSources(List.of(), file, dropIns, List.of());
    }

    /** The file and the drop-ins as they are now. A refusal says which of them cannot be read. */
    public List<Overlays.Source> loadFiles() throws Refusal {
        List<Path> paths = new ArrayList<>(file.stream().toList());
        if (dropIns.isPresent()) {
            collect(dropIns.get(), paths);
        }
        List<Overlays.Source> files = new ArrayList<>();
        for (Path path : paths) {
            try {
                files.add(new Overlays.Source(path.toString(), Documents.load(path), true));
            } catch (IOException e) {
                throw unreadable(path, e);
            }
        }
        return files;
    }

    /** In the order of Go's filepath.WalkDir, which the kubelet uses: a subfolder's files come at its own place. */
    private static void collect(Path folder, List<Path> found) throws Refusal {
        List<Path> entries;
        try (Stream<Path> listed = Files.list(folder)) {
            entries = listed.sorted().toList();
        } catch (NotDirectoryException e) {
            throw Refusal.ofBadInput(folder + ": --config-dir takes a folder; give a file with --config");
        } catch (IOException e) {
            throw unreadable(folder, e);
        }
        for (Path entry : entries) {
            if (Files.isDirectory(entry, LinkOption.NOFOLLOW_LINKS)) {
                collect(entry, found);
            } else if (entry.toString().endsWith(".conf")) {
                found.add(entry);
            }
        }
    }

    private static Refusal unreadable(Path path, IOException cause) {
        return Refusal.ofBadInput(Documents.unreadable(path.toString(), cause).toString());
    }

    public ConfigReader.Result read() throws Refusal {
        return read(loadFiles());
    }

    /** With these in place of the file and the drop-ins. */
    public ConfigReader.Result read(List<Overlays.Source> files) {
        return ConfigReader.read(
                name(), Stream.of(defaults, files, flags).flatMap(List::stream).toList());
    }

    /** For what concerns the whole. Relative paths start at its folder. */
    public String name() {
        return file.or(() -> dropIns.map(folder -> folder.resolve("*.conf")))
                .map(Path::toString)
                .orElse("flags");
    }
}
