package io.cglet.agent.image;

import io.cglet.agent.state.StoredFiles;
import io.cglet.cgroupfs.time.Moment;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Which images cglet pulled, and who has shown a right to them. Any other image on the node is everyone's, and stays. Thread-safe. */
public final class ImageLedger {
    private static final int FORMAT = 1;
    private static final int MOST_LOGINS = 100;

    /** Saving each use would be a write for each restart of a container. */
    private static final Duration USE_PRECISION = Duration.ofMinutes(1);

    /**
     * An image that cglet brought to the node.
     *
     * @param open whether it was pulled without a pod's own login
     * @param logins digests of those that it was pulled with
     */
    record Entry(boolean open, List<String> logins, long lastUsedEpochMillis) {}

    /**
     * @param images by id
     * @param begun repositories with a pull whose end was not recorded, and that may have left an image
     */
    record Stored(Map<String, Entry> images, List<String> begun) {}

    private final Path file;
    private final StoredFiles<Stored> files;
    private final Map<String, Entry> images = new TreeMap<>();
    private final List<String> begun = new ArrayList<>();

    public ImageLedger(Path file, Consumer<String> warnings) throws IOException {
        this.file = file;
        this.files = new StoredFiles<>(Stored.class, FORMAT, warnings);
        files.read(file).ifPresent(stored -> {
            images.putAll(stored.images());
            stored.begun().stream().distinct().forEach(begun::add);
        });
    }

    /** The names are those that the runtime has for the image. */
    public synchronized boolean mayUse(String id, List<String> names, List<Login> logins) {
        Entry entry = images.get(id);
        if (entry == null) {
            return !isOfBegunPull(names);
        }
        return entry.open() || logins.stream().map(Login::digest).anyMatch(entry.logins()::contains);
    }

    private boolean isOfBegunPull(List<String> names) {
        return names.stream()
                .flatMap(name -> ImageName.parse(name).stream())
                .map(ImageName::repository)
                .anyMatch(begun::contains);
    }

    /** Whether an image with this id and these names was put on the node by someone else. */
    public synchronized boolean isForeign(String id, List<String> names) {
        return !images.containsKey(id) && !isOfBegunPull(names);
    }

    /** For a pull with a pod's own login. It is on the disk before the image can be. */
    public synchronized void begin(ImageName name) throws IOException {
        begun.add(name.repository());
        save();
        StoredFiles.flush(file);
    }

    /** Ends what {@link #begin} began. */
    public synchronized void end(ImageName name) throws IOException {
        begun.remove(name.repository());
        save();
    }

    public synchronized void pulled(String id, Optional<Login> podsOwn, Moment now) throws IOException {
        Entry before = images.getOrDefault(id, new Entry(false, List.of(), 0));
        List<String> logins = Stream.concat(podsOwn.map(Login::digest).stream(), before.logins().stream())
                .distinct()
                .limit(MOST_LOGINS)
                .toList();
        images.put(id, new Entry(before.open() || podsOwn.isEmpty(), logins, now.epochMillis()));
        save();
    }

    public synchronized void used(String id, Moment now) throws IOException {
        Entry entry = images.get(id);
        if (entry != null && Math.abs(now.epochMillis() - entry.lastUsedEpochMillis()) > USE_PRECISION.toMillis()) {
            images.put(id, new Entry(entry.open(), entry.logins(), now.epochMillis()));
            save();
        }
    }

    /** For how long each of cglet's images has gone unused, by id. */
    public synchronized Map<String, Duration> idle(Moment now) {
        return images.entrySet().stream()
                .collect(Collectors.toMap(
                        Map.Entry::getKey,
                        it -> Duration.ofMillis(
                                now.epochMillis() - it.getValue().lastUsedEpochMillis())));
    }

    public synchronized void removed(String id) throws IOException {
        images.remove(id);
        save();
    }

    private void save() throws IOException {
        files.write(file, new Stored(images, begun));
    }
}
