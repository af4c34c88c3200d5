package io.cglet.agent.managers.volume;

import io.cglet.agent.base.Folders;
import io.cglet.agent.base.Modes;
import io.cglet.agent.base.Refusal;
import io.cglet.agent.base.StateDir;
import io.cglet.agent.base.StateWarnings;
import io.cglet.agent.base.StoredFiles;
import io.cglet.agent.base.Uids;
import io.cglet.agent.model.api.DeclaredStorage;
import io.cglet.agent.model.api.Grants;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.PersistentVolume;
import io.cglet.agent.model.api.PersistentVolumeClaim;
import io.cglet.agent.policy.storage.VolumeBinding;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The claims of local pods that have been used, in {@code volumes/NAMESPACE/NAME}. Calls block. */
public final class ClaimStore {
    private static final int FORMAT = 1;
    private static final String RECORD = "claim.json";
    private static final String DATA = "data";

    /** No namespace begins with a dot. */
    private static final String DELETED = ".deleted";

    /** Two claims must not take one volume. */
    private static final Object BINDING = new Object();

    /** A claim as it was first used, and its volume. Without one, its data is beside the record. */
    public record Bound(PersistentVolumeClaim claim, Optional<PersistentVolume> volume, long createdEpochMillis) {}

    private final Path folder;
    private final StoredFiles<Bound> files;

    public ClaimStore(StateDir stateDir, StateWarnings warnings) {
        this.folder = stateDir.claims();
        this.files = new StoredFiles<>(Bound.class, FORMAT, warnings);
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
        Path own = folderOf(key);
        synchronized (BINDING) {
            Optional<Bound> known = files.read(own.resolve(RECORD));
            if (known.isPresent()) {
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
            Bound bound = new Bound(claim, volume, System.currentTimeMillis());
            files.writeDurably(own.resolve(RECORD), bound);
            return bound;
        }
    }

    /** Where its data is. */
    public Grants.Claim dataOf(Bound bound) throws Refusal {
        return bound.volume().isPresent()
                ? bound.volume().get().folder()
                : new Grants.Claim(folderOf(bound.claim().key()).resolve(DATA).toString(), "Directory", true);
    }

    /** Sorted by namespace and name. */
    public List<Bound> all() throws IOException {
        List<Bound> all = new ArrayList<>();
        for (Path namespace : Folders.list(folder)) {
            for (Path claim : namespace.endsWith(DELETED) ? List.<Path>of() : Folders.list(namespace)) {
                files.read(claim.resolve(RECORD)).ifPresent(all::add);
            }
        }
        return all;
    }

    /** Makes the claim unknown in one quick step, and says whether it was known. {@link #removeDeleted} frees the disk. */
    public boolean delete(NamespacedName key) throws IOException {
        Path own = folderOf(key);
        boolean known = Files.exists(own);
        if (known) {
            Files.move(
                    own,
                    Files.createDirectories(folder.resolve(DELETED)).resolve(Uids.next()),
                    StandardCopyOption.ATOMIC_MOVE);
        }
        return known;
    }

    /** The files of a PersistentVolume are elsewhere, and stay. */
    public void removeDeleted() throws IOException {
        for (Path claim : Folders.list(folder.resolve(DELETED))) {
            Folders.remove(claim);
        }
    }
}
