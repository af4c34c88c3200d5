package io.cglet.agent.model.manifest;

import io.cglet.agent.model.document.Documents;
import io.cglet.agent.model.document.Problem;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Reads and validates manifests as kubectl and the API server would. Bad input gives problems, never an exception. */
public final class ManifestReader {
    private final boolean allHostPods;
    private final Optional<String> staticPodsOf;

    /** With {@code allHostPods}, every pod runs as plain processes and so needs no image. */
    public ManifestReader(boolean allHostPods) {
        this(allHostPods, Optional.empty());
    }

    private ManifestReader(boolean allHostPods, Optional<String> staticPodsOf) {
        this.allHostPods = allHostPods;
        this.staticPodsOf = staticPodsOf;
    }

    /** One that makes each Pod a static pod of this node. Other kinds stay as they are. */
    public ManifestReader forStaticPodsOf(String node) {
        return new ManifestReader(allHostPods, Optional.of(node));
    }

    public Manifests read(String sourceName, byte[] content) {
        ObjectReader reader = new ObjectReader(sourceName, allHostPods);
        Manifests read = reader.result(Documents.read(sourceName, content, reader::accept));
        return staticPodsOf.map(read::withStaticPodsOf).orElse(read);
    }

    /** Reads one file or pipe. */
    public Manifests read(Path file) {
        try {
            return read(file.toString(), Documents.load(file));
        } catch (IOException e) {
            return Manifests.unreadable(Documents.unreadable(file.toString(), e));
        }
    }

    /**
     * Reads files, folders and {@code -}, which is {@code standardInput}. A file that is named twice is read once. The
     * first that takes them past a node's limits is an error, and ends the reading.
     */
    public Manifests readAll(List<Path> paths, InputStream standardInput) {
        Batch batch = new Batch();
        Set<Path> seen = new HashSet<>();
        for (Path path : paths) {
            boolean stdin = ManifestFiles.isStandardInput(path);
            String name = stdin ? ManifestFiles.STANDARD_INPUT_NAME : path.toString();
            try {
                if (stdin) {
                    batch.add(name, read(name, Documents.load(standardInput)));
                    continue;
                }
                for (Path file : ManifestFiles.list(path)) {
                    if (!batch.full && seen.add(file.toAbsolutePath().normalize())) {
                        batch.add(file.toString(), read(file));
                    }
                }
            } catch (IOException e) {
                batch.add(name, Manifests.unreadable(Documents.unreadable(name, e)));
            }
        }
        return Manifests.join(batch.sources);
    }

    /**
     * Reads a client's files, by name. One file alone may be past a node's limits, so that what an earlier release took
     * from it can be deleted or made smaller.
     */
    public Manifests readUploads(List<Map.Entry<String, byte[]>> files) {
        if (files.size() == 1) {
            return read(files.get(0).getKey(), files.get(0).getValue());
        }
        Batch batch = new Batch();
        for (Map.Entry<String, byte[]> file : files) {
            if (!batch.full) {
                batch.add(file.getKey(), read(file.getKey(), file.getValue()));
            }
        }
        return Manifests.join(batch.sources);
    }

    private static final class Batch {
        final List<Manifests> sources = new ArrayList<>();
        Footprint total = Footprint.NONE;
        boolean full;

        void add(String name, Manifests manifests) {
            total = total.plus(Footprint.ONE_SOURCE).plus(Footprint.of(manifests));
            Optional<String> excess = total.excessOver(Footprint.NONE);
            if (excess.isEmpty()) {
                sources.add(manifests);
            } else if (!full) {
                full = true;
                sources.add(Manifests.unreadable(Problem.inFile(name, excess.get(), Footprint.FIX)));
            }
        }
    }
}
