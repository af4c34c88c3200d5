package io.cglet.agent.inspect;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.MissingNode;
import java.io.File;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;

/**
 * Other programs' files, read in passing. What is missing, forbidden, too large or half written is empty: it costs a
 * name, and no more. Listings are kept until {@link #forget}, and documents until their file changes.
 */
final class Disk {
    private static final long MAX_BYTES = 8 << 20;

    private final Path root;
    private final Map<String, List<String>> listings = new HashMap<>();
    private Map<String, Parsed> documents = new HashMap<>();
    private Map<String, Parsed> earlier = new HashMap<>();

    private record Parsed(long modified, long length, Object value) {}

    Disk(Path root) {
        this.root = root;
    }

    /** Documents that were not asked for since the last call are dropped. */
    void forget() {
        listings.clear();
        earlier = documents;
        documents = new HashMap<>();
    }

    File file(String path) {
        return new File(root.toFile(), path);
    }

    List<String> list(String folder) {
        return listings.computeIfAbsent(
                folder, path -> List.of(Objects.requireNonNullElse(file(path).list(), new String[0])));
    }

    /** Only a regular file is opened: a named pipe would wait for a writer. */
    Optional<byte[]> bytes(File file) {
        if (!file.isFile() || file.length() > MAX_BYTES) {
            return Optional.empty();
        }
        try (InputStream in = new FileInputStream(file)) {
            return Optional.of(in.readNBytes((int) MAX_BYTES));
        } catch (IOException unreadable) {
            return Optional.empty();
        }
    }

    /** Leaves out the fields with these names, at any depth. */
    JsonNode json(File file, Set<String> skipped) {
        return parsed(file, skipped.toString(), JsonNode.class, content -> JsonTrees.parse(content, skipped))
                .orElse(MissingNode.getInstance());
    }

    /** What a parser makes of a file. {@code parserName} tells the parsers of one file apart. */
    <T> Optional<T> parsed(File file, String parserName, Class<T> type, Function<byte[], T> parser) {
        long modified = file.lastModified();
        if (modified == 0) {
            return Optional.empty();
        }
        String key = file.getPath() + "\0" + parserName;
        Parsed known = documents.getOrDefault(key, earlier.get(key));
        long length = file.length();
        if (known == null || known.modified() != modified || known.length() != length) {
            known = new Parsed(modified, length, parser.apply(bytes(file).orElse(new byte[0])));
        }
        documents.put(key, known);
        return Optional.of(type.cast(known.value()));
    }
}
