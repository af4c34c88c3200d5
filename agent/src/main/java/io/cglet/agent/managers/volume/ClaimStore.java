package io.cglet.agent.managers.volume;

import io.cglet.agent.base.Folders;
import io.cglet.agent.base.Modes;
import io.cglet.agent.base.Refusal;
import io.cglet.agent.base.StateDir;
import io.cglet.agent.base.StateWarnings;
import io.cglet.agent.base.StoredFiles;
import io.cglet.agent.base.Uids;
import io.cglet.agent.model.api.Backing;
import io.cglet.agent.model.api.DeclaredStorage;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.PersistentVolume;
import io.cglet.agent.model.api.PersistentVolumeClaim;
import io.cglet.agent.policy.storage.VolumeBinding;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The claims of local pods that have been used, in {@code volumes/NAMESPACE/NAME}. Calls that change one block. */
final class ClaimStore {
    private static final int FORMAT = 1;
    private static final String RECORD = "claim.json";
    private static final String DATA = "data";

    /** No namespace begins with a dot. */
    private static final String DELETED = ".deleted";

    /**
     * A claim as it was first used but with its latest request, and its volume. Without one, its data is beside the record.
     *
     * @param podUid that of the pod whose ephemeral volume it is
     */
    record Bound(
            PersistentVolumeClaim claim,
            Optional<PersistentVolume> volume,
            long createdEpochMillis,
            Optional<String> podUid) {}

    private final Path folder;
    private final StoredFiles<Bound> files;
    private final Map<NamespacedName, Bound> records = new ConcurrentSkipListMap<>();

    /** Two claims must not take one volume, and a resize must not write over the record of a claim's successor. */
    private final Object writing = new Object();

    ClaimStore(StateDir stateDir, StateWarnings warnings) throws IOException {
        this.folder = stateDir.claims();
        this.files = new StoredFiles<>(Bound.class, FORMAT, warnings);
        for (Path namespace : Folders.list(folder)) {
            for (Path claim : namespace.endsWith(DELETED) ? List.<Path>of() : Folders.list(namespace)) {
                files.read(claim.resolve(RECORD))
                        .ifPresent(bound -> records.put(bound.claim().key(), bound));
            }
        }
    }

    private Path folderOf(NamespacedName claim) throws Refusal {
        if (!Stream.of(claim.namespace(), claim.name()).allMatch(name -> name.matches("[a-z0-9][-.a-z0-9]*"))) {
            throw Refusal.ofBadInput(
                    "\"" + claim.name() + "\" in \"" + claim.namespace() + "\" cannot be the name of a claim");
        }
        return folder.resolve(claim.namespace()).resolve(claim.name());
    }

    /** Binds it at its first use. */
    Bound bind(NamespacedName key, DeclaredStorage declared) throws IOException {
        return bind(key, declared, Optional.empty());
    }

    /** With a pod's UID, for its ephemeral volume. That is deleted with the pod, and so is never a claim that another has made. */
    Bound bind(NamespacedName key, DeclaredStorage declared, Optional<String> podUid) throws IOException {
        Path own = folderOf(key);
        synchronized (writing) {
            Optional<Bound> known = files.read(own.resolve(RECORD));
            if (known.isPresent()
                    ? !known.get().podUid().equals(podUid)
                    : podUid.isPresent() && !Folders.list(own.resolve(DATA)).isEmpty()) {
                throw new IOException("the claim \"" + key.name() + "\" "
                        + (podUid.isPresent() ? "was not created for this pod" : "is another pod's ephemeral volume"));
            }
            if (known.isPresent()) {
                records.put(key, known.get());
                return known.get();
            }
            if (StoredFiles.isDamaged(own.resolve(RECORD)) && Files.notExists(own.resolve(DATA))) {
                throw new IOException("the record of which volume the claim \"" + key.name()
                        + "\" has is damaged; set its volumeName, stop its pods, and run: cglet delete pvc "
                        + key.name());
            }
            PersistentVolumeClaim claim = Optional.ofNullable(declared.claims().get(key))
                    .orElseThrow(() -> new IOException("persistentvolumeclaim \"" + key.name() + "\" not found"));
            Set<String> taken = all().stream()
                    .filter(it -> !it.claim().key().equals(key))
                    .flatMap(it -> it.volume().stream())
                    .map(it -> it.key().name())
                    .collect(Collectors.toSet());
            // Data whose record was damaged is still the claim's.
            Optional<PersistentVolume> volume =
                    Files.exists(own.resolve(DATA)) ? Optional.empty() : VolumeBinding.choose(claim, declared, taken);
            Modes.set(Files.createDirectories(folder), 0700);
            Files.createDirectories(own);
            if (volume.isEmpty() && Files.notExists(own.resolve(DATA))) {
                Modes.set(Files.createDirectory(own.resolve(DATA)), 0777);
            }
            Bound bound = new Bound(claim, volume, System.currentTimeMillis(), podUid);
            files.writeDurably(own.resolve(RECORD), bound);
            records.put(key, bound);
            return bound;
        }
    }

    /** The request is stored, so that it still holds when the manifest has gone or its next edit is refused. */
    void setRequest(NamespacedName key, String request) throws IOException {
        synchronized (writing) {
            Bound before = records.get(key);
            if (before != null && !before.claim().request().equals(request)) {
                Bound after = new Bound(
                        before.claim().withRequest(request),
                        before.volume(),
                        before.createdEpochMillis(),
                        before.podUid());
                files.writeDurably(folderOf(key).resolve(RECORD), after);
                records.replace(key, after);
            }
        }
    }

    /** Where its data is. */
    Backing dataOf(Bound bound) throws Refusal {
        Backing backing = bound.volume().isPresent()
                ? bound.volume().get().folder()
                : new Backing(folderOf(bound.claim().key()).resolve(DATA).toString(), "Directory", true);
        return backing.claimedWith(bound.claim().accessModes());
    }

    /** Sorted by namespace and name. */
    List<Bound> all() {
        return List.copyOf(records.values());
    }

    Optional<Bound> find(NamespacedName key) {
        return Optional.ofNullable(records.get(key));
    }

    /** Moves the claim among the {@link #deleted} in one quick step, and says whether it was known. */
    boolean delete(NamespacedName key) throws IOException {
        Path own = folderOf(key);
        boolean known = Files.exists(own);
        if (known) {
            Files.move(
                    own,
                    Files.createDirectories(folder.resolve(DELETED)).resolve(Uids.next()),
                    StandardCopyOption.ATOMIC_MOVE);
        }
        records.remove(key);
        return known;
    }

    /** The folders of deleted claims that are still to be removed. */
    List<Path> deleted() throws IOException {
        return Folders.list(folder.resolve(DELETED));
    }

    static Path dataIn(Path deletedClaim) {
        return deletedClaim.resolve(DATA);
    }
}
