package io.cglet.agent.runtime.cri.image;

import io.cglet.agent.base.Failures;
import io.cglet.agent.base.StateWarnings;
import io.cglet.cgroupfs.time.Moment;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Which images cglet pulled, and who has shown a right to them. Any other image on the node is everyone's, and stays. Thread-safe. */
public final class ImageLedger {
    private static final int MOST_LOGINS = 100;

    /** Saving each use would be a write for each restart of a container. */
    private static final Duration USE_PRECISION = Duration.ofMinutes(1);

    /** Stands among the begun pulls for all those that a damaged record held. */
    private static final String ANY_REPOSITORY = "*";

    /**
     * An image that cglet brought to the node.
     *
     * @param open whether it was pulled without a pod's own login
     * @param logins digests of those that it was pulled with
     */
    record Entry(boolean open, List<String> logins, long lastUsedEpochMillis) {
        static final Entry NONE = new Entry(false, List.of(), 0);

        boolean admits(List<? extends Credential> credentials) {
            return open || credentials.stream().map(Credential::digest).anyMatch(logins::contains);
        }

        Entry pulledWith(Optional<? extends Credential> podsOwn, Moment now) {
            List<String> all = Stream.concat(podsOwn.map(Credential::digest).stream(), logins.stream())
                    .distinct()
                    .limit(MOST_LOGINS)
                    .toList();
            return new Entry(open || podsOwn.isEmpty(), all, now.epochMillis());
        }
    }

    /**
     * @param images by id
     * @param begun repositories with a pull whose end was not recorded, and that may have left an image
     * @param preloaded the ids of the images that someone else had put on the node before those pulls
     * @param unverified the ids of images that such a pull may have left: a pod must pull one to use it
     * @param verified who has shown a right to a preloaded image, where the configuration asks for that
     */
    record Stored(
            Map<String, Entry> images,
            List<String> begun,
            Optional<Set<String>> preloaded,
            Optional<Set<String>> unverified,
            Optional<Map<String, Entry>> verified) {}

    private final LedgerFiles files;
    private final Map<String, Entry> images = new TreeMap<>();
    private final Map<String, Entry> verified = new TreeMap<>();
    private final List<String> begun = new ArrayList<>();
    private final Set<String> unverified = new TreeSet<>();
    private Set<String> preloaded = Set.of();

    /** Those of the begun pulls that can bring no image any more. */
    private final List<String> abandoned = new ArrayList<>();

    public ImageLedger(Path file, StateWarnings warnings) throws IOException {
        this.files = new LedgerFiles(file);
        LedgerFiles.Found found = files.read(warnings);
        found.stored().ifPresent(stored -> {
            images.putAll(stored.images());
            stored.begun().stream().distinct().forEach(begun::add);
            preloaded = stored.preloaded().orElse(Set.of());
            stored.unverified().ifPresent(unverified::addAll);
            stored.verified().ifPresent(verified::putAll);
        });
        if (found.isIncomplete()) {
            begun.add(ANY_REPOSITORY);
            preloaded = Set.of();
        }
        abandoned.addAll(begun);
        try {
            if (found.needsWriting()) {
                save();
            }
        } catch (IOException e) {
            warnings.warn("cannot write the record of pulled images, " + file + ": " + Failures.describe(e));
        }
    }

    /** The names are those that the runtime has for the image. */
    public synchronized boolean mayUse(String id, List<String> names, List<? extends Credential> credentials) {
        Entry entry = images.get(id);
        return entry == null ? isForeign(id, names) : entry.admits(credentials);
    }

    /** As {@link #mayUse}, where a preloaded image too is only for those who have pulled it. */
    public synchronized boolean hasPulled(String id, List<? extends Credential> credentials) {
        Entry entry = images.getOrDefault(id, verified.get(id));
        return entry != null && entry.admits(credentials);
    }

    /** Whether an image with this id and these names was put on the node by someone else. */
    public synchronized boolean isForeign(String id, List<String> names) {
        return !images.containsKey(id) && !unverified.contains(id) && !mayComeFrom(begun, id, names);
    }

    private boolean mayComeFrom(List<String> pulls, String id, List<String> names) {
        return !preloaded.contains(id)
                && Stream.concat(
                                Stream.of(ANY_REPOSITORY),
                                names.stream()
                                        .flatMap(name -> ImageName.parse(name).stream())
                                        .map(ImageName::repository))
                        .anyMatch(pulls::contains);
    }

    /** For a pull with a pod's own login. It is on the disk before the image can be. */
    public synchronized void begin(ImageName name, Set<String> foreignIds) throws IOException {
        begun.add(name.repository());
        preloaded = foreignIds;
        try {
            save();
        } catch (IOException e) {
            begun.remove(name.repository());
            throw e;
        }
    }

    /** Ends what {@link #begin} began, once it is known what the pull has brought. */
    public synchronized void end(ImageName name) throws IOException {
        begun.remove(name.repository());
        save();
    }

    /** For a pull that was cut short, once the runtime has had time to give it up. */
    public synchronized void abandon(ImageName name) {
        abandoned.add(name.repository());
    }

    /** What to give to {@link #settle}, with a list of images that is made after this call. */
    public synchronized List<String> abandoned() {
        return List.copyOf(abandoned);
    }

    /** Whether {@link #settle} may have anything to do. */
    public synchronized boolean isUnsettled() {
        return !abandoned.isEmpty() || !unverified.isEmpty();
    }

    /**
     * Pins down what these pulls may have left, so that an image which is loaded by hand later is everyone's.
     *
     * @param present the names of each image on the node, by id
     */
    public synchronized void settle(List<String> pulls, Map<String, List<String>> present) throws IOException {
        boolean changed = unverified.retainAll(present.keySet());
        changed |= verified.keySet().retainAll(present.keySet());
        present.forEach((id, names) -> {
            if (!images.containsKey(id) && mayComeFrom(pulls, id, names)) {
                unverified.add(id);
            }
        });
        pulls.stream().filter(abandoned::remove).forEach(begun::remove);
        if (changed || !pulls.isEmpty()) {
            save();
        }
    }

    public synchronized void pulled(String id, Optional<? extends Credential> podsOwn, Moment now) throws IOException {
        images.put(id, images.getOrDefault(id, Entry.NONE).pulledWith(podsOwn, now));
        unverified.remove(id);
        save();
    }

    /** For a pull of an image that someone else had put on the node, and that stays theirs to remove. */
    public synchronized void verified(String id, Optional<? extends Credential> podsOwn, Moment now)
            throws IOException {
        verified.put(id, verified.getOrDefault(id, Entry.NONE).pulledWith(podsOwn, now));
        save();
    }

    public synchronized void used(String id, Moment now) throws IOException {
        Entry entry = images.get(id);
        if (entry != null && Math.abs(now.epochMillis() - entry.lastUsedEpochMillis()) > USE_PRECISION.toMillis()) {
            images.put(id, new Entry(entry.open(), entry.logins(), now.epochMillis()));
            files.writeTimesOfUse(stored());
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

    private Stored stored() {
        return new Stored(
                images,
                begun,
                Optional.of(preloaded).filter(any -> !begun.isEmpty()),
                Optional.of(unverified),
                Optional.of(verified).filter(any -> !verified.isEmpty()));
    }

    private void save() throws IOException {
        files.write(stored());
    }
}
