package io.cglet.agent.model.manifest;

import java.io.IOException;
import java.nio.file.DirectoryIteratorException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/** Which files a path stands for. */
public final class ManifestFiles {
    /** What problems call standard input. */
    public static final String STANDARD_INPUT_NAME = "<stdin>";

    private ManifestFiles() {}

    public static boolean isStandardInput(Path path) {
        return path.toString().equals("-");
    }

    /**
     * A folder's manifests in order of name, without those of its subfolders; any other path itself, whatever its name.
     * Symbolic links are followed. A link that leads nowhere is listed, so that reading it reports the problem.
     */
    public static List<Path> list(Path path) throws IOException {
        if (!Files.isDirectory(path)) {
            return List.of(path);
        }
        List<Path> files = new ArrayList<>();
        try (DirectoryStream<Path> entries = Files.newDirectoryStream(path)) {
            for (Path entry : entries) {
                // Opening a named pipe would wait for a writer.
                if (isManifestName(entry) && (Files.isRegularFile(entry) || !Files.exists(entry))) {
                    files.add(entry);
                }
            }
        } catch (DirectoryIteratorException e) {
            throw e.getCause();
        }
        Collections.sort(files);
        return files;
    }

    /** Whether an entry of a folder is named as its manifests are. */
    public static boolean isManifestName(Path entry) {
        String name = String.valueOf(entry.getFileName());
        return !name.startsWith(".") && (name.endsWith(".yaml") || name.endsWith(".yml") || name.endsWith(".json"));
    }
}
