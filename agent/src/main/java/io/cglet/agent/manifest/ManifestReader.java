package io.cglet.agent.manifest;

import io.cglet.agent.document.Documents;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** Reads and validates manifests as kubectl and the API server would. Bad input gives problems, never an exception. */
public final class ManifestReader {
    private final boolean allHostPods;

    /** With {@code allHostPods}, every pod runs as plain processes and so needs no image. */
    public ManifestReader(boolean allHostPods) {
        this.allHostPods = allHostPods;
    }

    public Manifests read(String sourceName, byte[] content) {
        ObjectReader reader = new ObjectReader(sourceName, allHostPods);
        return reader.result(Documents.read(sourceName, content, reader::accept));
    }

    /** Reads one file or pipe. */
    public Manifests read(Path file) {
        try {
            return read(file.toString(), Documents.load(file));
        } catch (IOException e) {
            return Manifests.unreadable(Documents.unreadable(file.toString(), e));
        }
    }

    /** Reads files, folders and {@code -}, which is {@code standardInput}. A file that is named twice is read once. */
    public Manifests readAll(List<Path> paths, InputStream standardInput) {
        List<Manifests> sources = new ArrayList<>();
        Set<Path> seen = new HashSet<>();
        for (Path path : paths) {
            boolean stdin = ManifestFiles.isStandardInput(path);
            try {
                if (stdin) {
                    sources.add(read(ManifestFiles.STANDARD_INPUT_NAME, Documents.load(standardInput)));
                    continue;
                }
                for (Path file : ManifestFiles.list(path)) {
                    if (seen.add(file.toAbsolutePath().normalize())) {
                        sources.add(read(file));
                    }
                }
            } catch (IOException e) {
                sources.add(Manifests.unreadable(
                        Documents.unreadable(stdin ? ManifestFiles.STANDARD_INPUT_NAME : path.toString(), e)));
            }
        }
        return Manifests.join(sources);
    }
}
