package io.cglet.agent.state;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.annotation.JsonAutoDetect;
import com.fasterxml.jackson.annotation.PropertyAccessor;
import com.fasterxml.jackson.core.JacksonException;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.api.Json;
import java.io.CharConversionException;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.FileAttribute;
import java.nio.file.attribute.PosixFilePermission;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.function.Consumer;

/** One versioned format of JSON files, each replaced atomically: {@code {"version": 1, "data": ...}}. */
public final class StoredFiles<T> {
    static final FileAttribute<Set<PosixFilePermission>> OWNER_ONLY =
            PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-------"));

    private static final String SUFFIX = ".json";

    /** Stores a record's components and none of its questions, and takes a missing component for damage. */
    static final ObjectMapper MAPPER = Json.MAPPER
            .copy()
            .setVisibility(PropertyAccessor.IS_GETTER, JsonAutoDetect.Visibility.NONE)
            .enable(DeserializationFeature.FAIL_ON_NULL_CREATOR_PROPERTIES);

    private final Class<T> type;
    private final int version;
    private final Consumer<String> warnings;

    public StoredFiles(Class<T> type, int version, Consumer<String> warnings) {
        this.type = type;
        this.version = version;
        this.warnings = warnings;
    }

    /** A file name for a key that may hold any character and be of any length. */
    public static String nameFor(String key) {
        return UUID.nameUUIDFromBytes(key.getBytes(UTF_8)) + SUFFIX;
    }

    /** Survives the death of the process; {@link #flush} makes it survive that of the machine. */
    public void write(Path file, T value) throws IOException {
        ObjectNode envelope = MAPPER.createObjectNode().put("version", version).putPOJO("data", value);
        Path draft = file.resolveSibling(file.getFileName() + ".new");
        try {
            Files.deleteIfExists(draft);
            Files.write(Files.createFile(draft, OWNER_ONLY), MAPPER.writeValueAsBytes(envelope));
            Files.move(draft, file, StandardCopyOption.ATOMIC_MOVE);
        } catch (IOException e) {
            Files.deleteIfExists(draft);
            throw e;
        }
    }

    /** Waits until the file, or its removal, is on the disk. */
    public static void flush(Path file) throws IOException {
        for (Path path : List.of(file, file.resolve("..").normalize())) {
            if (Files.exists(path)) {
                try (FileChannel channel = FileChannel.open(path)) {
                    channel.force(true);
                }
            }
        }
    }

    /** Empty if the file is missing, or damaged, in which case it is set aside with a warning. */
    public Optional<T> read(Path file) throws IOException {
        return read(file, this::setAside);
    }

    private Optional<T> read(Path file, Consumer<Path> damaged) throws IOException {
        try {
            JsonNode envelope = MAPPER.readTree(Files.readAllBytes(file));
            int stored = envelope.path("version").asInt();
            refuseNewer(file, stored, version);
            if (stored > 0 && envelope.hasNonNull("data")) {
                return Optional.of(MAPPER.treeToValue(envelope.get("data"), type));
            }
            damaged.accept(file);
        } catch (NoSuchFileException e) {
            return Optional.empty();
        } catch (JacksonException | CharConversionException e) {
            // The parser's message is left out: it quotes the content, which may be a Secret.
            damaged.accept(file);
        }
        return Optional.empty();
    }

    static void refuseNewer(Path file, int stored, int known) throws IOException {
        if (stored > known) {
            throw new IOException(file + " has format " + stored + ", and this cglet reads up to " + known
                    + "; run the newer release that wrote it");
        }
    }

    public List<T> readAll(Path folder) throws IOException {
        return readAll(folder, this::setAside);
    }

    /** For those who do not hold the folder's lock: a damaged file gets a warning and stays where it is. */
    public List<T> peekAll(Path folder) throws IOException {
        return readAll(folder, file -> warnings.accept("the state file " + file + " is damaged and is ignored"));
    }

    private List<T> readAll(Path folder, Consumer<Path> damaged) throws IOException {
        List<T> values = new ArrayList<>();
        for (Path file : Folders.list(folder)) {
            if (file.toString().endsWith(SUFFIX)) {
                read(file, damaged).ifPresent(values::add);
            }
        }
        return values;
    }

    private void setAside(Path file) {
        Path aside = file.resolveSibling(file.getFileName() + ".damaged");
        try {
            Files.move(file, aside, StandardCopyOption.REPLACE_EXISTING);
            warnings.accept("the state file " + file + " is damaged; set aside as " + aside.getFileName());
        } catch (IOException e) {
            warnings.accept("the state file " + file + " is damaged and is ignored: " + Failures.describe(e));
        }
    }
}
