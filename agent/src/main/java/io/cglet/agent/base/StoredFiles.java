package io.cglet.agent.base;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.annotation.JsonAutoDetect;
import com.fasterxml.jackson.annotation.PropertyAccessor;
import com.fasterxml.jackson.core.JacksonException;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.CharConversionException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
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
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** One versioned format of JSON files, each replaced atomically: {@code {"version": 1, "data": ...}}. */
public final class StoredFiles<T> {
    static final FileAttribute<Set<PosixFilePermission>> OWNER_ONLY =
            PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-------"));

    private static final String SUFFIX = ".json";
    private static final String DAMAGED = ".damaged";

    /** Stores a record's components and none of its questions, and takes a missing component for damage. */
    static final ObjectMapper MAPPER = Json.MAPPER
            .copy()
            .setVisibility(PropertyAccessor.IS_GETTER, JsonAutoDetect.Visibility.NONE)
            .enable(DeserializationFeature.FAIL_ON_NULL_CREATOR_PROPERTIES);

    private final Class<T> type;
    private final int version;
    private final StateWarnings warnings;
    private final Map<Integer, Class<? extends Supplier<T>>> earlier;

    public StoredFiles(Class<T> type, int version, StateWarnings warnings) {
        this(type, version, Map.of(), warnings);
    }

    /** {@code earlier} has, for each version that differs in more than optional fields, a type that converts it. */
    public StoredFiles(
            Class<T> type, int version, Map<Integer, Class<? extends Supplier<T>>> earlier, StateWarnings warnings) {
        this.type = type;
        this.version = version;
        this.earlier = earlier;
        this.warnings = warnings;
    }

    /** A file name for a key that may hold any character and be of any length. */
    public static String nameFor(String key) {
        return UUID.nameUUIDFromBytes(key.getBytes(UTF_8)) + SUFFIX;
    }

    /** Survives the death of the process; {@link #flush} makes it survive that of the machine. */
    public void write(Path file, T value) throws IOException {
        write(file, value, false);
    }

    /** After a power cut the file is the old one or the new one, and once this has returned the new one. */
    public void writeDurably(Path file, T value) throws IOException {
        write(file, value, true);
        flush(file);
    }

    private void write(Path file, T value, boolean flushDraft) throws IOException {
        ObjectNode envelope = MAPPER.createObjectNode().put("version", version).putPOJO("data", value);
        Path draft = file.resolveSibling(file.getFileName() + ".new");
        try {
            Files.deleteIfExists(draft);
            try (OutputStream out = Files.newOutputStream(Files.createFile(draft, OWNER_ONLY))) {
                MAPPER.writeValue(out, envelope);
            }
            if (flushDraft) {
                force(draft);
            }
            Files.move(draft, file, StandardCopyOption.ATOMIC_MOVE);
        } catch (IOException e) {
            Files.deleteIfExists(draft);
            // Jackson wraps a failure of the disk in its own, and adds the path to the field it was at.
            throw e instanceof JacksonException && e.getCause() instanceof IOException cause ? cause : e;
        }
    }

    /** Waits until the file, or its removal, is on the disk. */
    public static void flush(Path file) throws IOException {
        for (Path path : List.of(file, file.resolve("..").normalize())) {
            if (Files.exists(path)) {
                force(path);
            }
        }
    }

    private static void force(Path path) throws IOException {
        try (FileChannel channel = FileChannel.open(path)) {
            channel.force(true);
        }
    }

    /** Empty if the file is missing, or damaged, in which case it is set aside with a warning. */
    public Optional<T> read(Path file) throws IOException {
        return read(file, this::setAside);
    }

    private Optional<T> read(Path file, Consumer<Path> damaged) throws IOException {
        try {
            // Neither the bytes nor a tree of them is held, since a file may be a good part of the heap.
            int stored = part(file, "/version", Integer.class).orElse(0);
            refuseNewer(file, stored, version);
            Class<? extends Supplier<T>> old = earlier.get(stored);
            Optional<T> data = old == null
                    ? part(file, "/data", type)
                    : part(file, "/data", old).map(Supplier::get);
            if (stored > 0 && data.isPresent()) {
                return data;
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

    private static <P> Optional<P> part(Path file, String pointer, Class<P> type) throws IOException {
        try (InputStream in = Files.newInputStream(file)) {
            return Optional.ofNullable(MAPPER.readerFor(type).at(pointer).readValue(in));
        }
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
        return readAll(folder, file -> warnings.warn("the state file " + file + " is damaged and is ignored"));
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

    /** Holds one value at a time. The smallest come first, for a caller that may not have memory for all. */
    public void forEach(Path folder, Consumer<T> action) throws IOException {
        List<Map.Entry<Path, Long>> smallestFirst = Folders.list(folder).stream()
                .filter(file -> file.toString().endsWith(SUFFIX))
                .map(file -> Map.entry(file, file.toFile().length()))
                .sorted(Map.Entry.comparingByValue())
                .toList();
        for (Map.Entry<Path, Long> file : smallestFirst) {
            read(file.getKey()).ifPresent(action);
        }
    }

    private void setAside(Path file) {
        warnings.warn("the state file " + file + " is damaged"
                + (markDamaged(file) ? "; set aside as " + asideOf(file).getFileName() : " and is ignored"));
    }

    /** Sets a file aside, and says whether it could. */
    public static boolean markDamaged(Path file) {
        return file.toFile().renameTo(asideOf(file).toFile());
    }

    /** Where a damaged file is kept. */
    public static Path asideOf(Path file) {
        return file.resolveSibling(file.getFileName() + DAMAGED);
    }

    /** Whether this file was set aside, by this agent or an earlier one, and has not been written since. */
    public static boolean isDamaged(Path file) {
        return Files.exists(asideOf(file)) && !Files.exists(file);
    }

    /** The files that are {@link #isDamaged damaged}, under the names that they had. */
    public static List<Path> damagedIn(Path folder) throws IOException {
        return Folders.list(folder).stream()
                .map(Path::toString)
                .filter(name -> name.endsWith(SUFFIX + DAMAGED))
                .map(name -> Path.of(name.substring(0, name.length() - DAMAGED.length())))
                .filter(StoredFiles::isDamaged)
                .toList();
    }

    public static void forgetDamage(Path file) throws IOException {
        Files.deleteIfExists(asideOf(file));
    }

    /** Removes a file, and what was set aside of it. */
    public static void delete(Path file) throws IOException {
        forgetDamage(file);
        Files.deleteIfExists(file);
    }
}
