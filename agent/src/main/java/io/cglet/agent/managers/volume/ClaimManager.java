package io.cglet.agent.managers.volume;

import io.cglet.agent.base.DiskUse;
import io.cglet.agent.base.Failures;
import io.cglet.agent.base.Folders;
import io.cglet.agent.base.Refusal;
import io.cglet.agent.base.SerialQueue;
import io.cglet.agent.base.StateDir;
import io.cglet.agent.model.api.Backing;
import io.cglet.agent.model.api.DeclaredStorage;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.PersistentVolumeClaim;
import io.cglet.agent.model.api.Policies;
import io.cglet.agent.model.api.Volume;
import io.cglet.agent.model.api.VolumeSource;
import io.cglet.agent.policy.storage.ClaimAdmission;
import io.cglet.agent.report.events.EventLog;
import io.cglet.agent.report.status.ClaimJson;
import io.cglet.agent.runtime.PodContext;
import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.quota.Enforcement;
import io.cglet.cgroupfs.quota.ProjectQuotas;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;

/** Binds the claims of local pods, keeps each at the size that it requests, and deletes them. Thread-safe. */
public final class ClaimManager {
    private final ClaimStore store;
    private final ClaimProjects projects;
    private final EventLog events;
    private final SerialQueue queue;

    /** One for each claim, since to take over a large tree must not hold up the pods of another. */
    private final Map<NamespacedName, Object> locks = new ConcurrentHashMap<>();

    /** Those that this agent has brought in line, and that need nothing more until they are edited. */
    private final Set<NamespacedName> settled = ConcurrentHashMap.newKeySet();

    private final Object admitting = new Object();
    private volatile DeclaredStorage latest = DeclaredStorage.NONE;
    private volatile Policies policies = new Policies(List.of());

    public ClaimManager(StateDir stateDir, ProjectQuotas quotas, EventLog events, Executor workers) throws IOException {
        this.store = new ClaimStore(stateDir, events::stateWarning);
        this.projects = new ClaimProjects(quotas, events::stateWarning);
        this.events = events;
        this.queue = new SerialQueue(workers);
    }

    /** The claims that have been used, whether or not a manifest still has them. Does not block. */
    public List<PersistentVolumeClaim> bound() {
        return store.all().stream().map(ClaimStore.Bound::claim).toList();
    }

    /** For the claims of ephemeral volumes, which are held to LimitRanges and quotas when they are made. */
    public void limitBy(Policies next) {
        policies = next;
    }

    /** Frees the disk of the claims that an earlier agent had begun to delete, in the background. */
    public void finishDeletions() throws IOException {
        if (!store.deleted().isEmpty()) {
            var unused = queue.submit(() -> {
                try {
                    removeDeleted();
                } catch (IOException e) {
                    events.stateWarning("cannot remove a deleted claim: " + Failures.describe(e));
                }
                return CompletableFuture.completedFuture(null);
            });
        }
    }

    /** Takes what the manifests hold now, and resizes in the background. */
    public void follow(DeclaredStorage declared) {
        latest = declared;
        if (!bound().isEmpty()) {
            var unused = queue.submit(() -> {
                bound().forEach(claim -> resize(claim.key()));
                return CompletableFuture.completedFuture(null);
            });
        }
    }

    private PersistentVolumeClaim asRequested(PersistentVolumeClaim bound) {
        return latest.admitted(bound.key())
                .map(it -> bound.withRequest(it.request()))
                .orElse(bound);
    }

    /** Before each start of a container, so that its first write is limited and a limit that was changed is put back. */
    Backing bind(NamespacedName key, DeclaredStorage declared) throws IOException {
        return settle(store.bind(key, declared));
    }

    /** The claim behind a local pod's volume. That of an ephemeral volume is made here. */
    Backing bind(PodContext pod, Volume volume) throws IOException {
        NamespacedName name = pod.pod().key();
        NamespacedName key = new NamespacedName(
                name.namespace(), volume.claim(name).orElseThrow().claimName());
        if (!(volume.source() instanceof VolumeSource.Ephemeral ephemeral)) {
            return bind(key, pod.storage());
        }
        if (pod.storage().claims().containsKey(key)) {
            throw new IOException("the claim \"" + key.name() + "\" was not created for this pod");
        }
        ClaimStore.Bound bound;
        // Or two pods could each take the last of a quota.
        synchronized (admitting) {
            DeclaredStorage admitted = ClaimAdmission.of(
                            pod.storage().with(ephemeral.template().named(key)), policies, pod.storage(), bound())
                    .storage();
            bound = store.bind(key, admitted, Optional.of(pod.uid()));
            store.setRequest(key, admitted.admitted(key).orElse(bound.claim()).request());
        }
        return settle(bound);
    }

    private Backing settle(ClaimStore.Bound bound) throws IOException {
        NamespacedName key = bound.claim().key();
        synchronized (lockOf(key)) {
            settled.remove(key);
            resize(key);
        }
        return store.dataOf(bound);
    }

    /** Deletes the claims of a pod's ephemeral volumes, but for those of these names. */
    void deleteEphemeral(String podUid, Set<String> kept) throws IOException {
        for (ClaimStore.Bound bound : store.all()) {
            NamespacedName key = bound.claim().key();
            if (bound.podUid().equals(Optional.of(podUid)) && !kept.contains(key.name())) {
                store.delete(key);
                removeDeleted(key);
            }
        }
    }

    /** A failure keeps no pod from its data. It is tried again with the next change of the manifests, or the next start. */
    private void resize(NamespacedName key) {
        synchronized (lockOf(key)) {
            ClaimStore.Bound bound = store.find(key).orElse(null);
            if (bound == null) {
                return;
            }
            PersistentVolumeClaim claim = asRequested(bound.claim());
            if (settled.contains(key) && claim.equals(bound.claim())) {
                return;
            }
            settled.remove(key);
            try {
                store.setRequest(key, claim.request());
                // A PersistentVolume's folder is the user's, and so is the choice of its project.
                if (bound.volume().isEmpty()) {
                    projects.limit(Path.of(store.dataOf(bound).path()), sizeOf(claim));
                }
                settled.add(key);
            } catch (IOException | RuntimeException e) {
                if (store.find(key).isPresent()) { // or else it was deleted meanwhile
                    events.warning(
                            events.node(),
                            "VolumeResizeFailed",
                            "Cannot set the size of the claim " + key + " to " + claim.request() + ": "
                                    + Failures.describeAny(e));
                }
            }
        }
    }

    /** Empty for a claim that has not been used. Blocks; without a quota, measuring walks the tree. */
    public Optional<ClaimJson.Binding> bindingOf(PersistentVolumeClaim claim, boolean measured) throws IOException {
        ClaimStore.Bound bound = store.find(claim.key()).orElse(null);
        if (bound == null) {
            return Optional.empty();
        }
        Path data = Path.of(store.dataOf(bound).path());
        Optional<ClaimProjects.Reading> reading =
                bound.volume().isEmpty() ? projects.read(data, sizeOf(claim)) : Optional.empty();
        OptionalLong used = OptionalLong.empty();
        if (measured && !store.dataOf(bound).isNfs() && Files.isDirectory(data)) {
            used = OptionalLong.of(
                    reading.isPresent()
                            ? reading.get().used().value()
                            : DiskUse.of(data.toRealPath()).bytes());
        }
        return Optional.of(new ClaimJson.Binding(
                bound.volume(),
                data.toString(),
                used,
                reading.map(ClaimProjects.Reading::enforcement).orElse(Enforcement.NONE),
                Instant.ofEpochMilli(bound.createdEpochMillis())));
    }

    /** Makes the claim unknown in one quick step, and says whether it was known. {@link #removeDeleted} frees the disk. */
    public boolean delete(NamespacedName key) throws IOException {
        if (store.find(key).flatMap(ClaimStore.Bound::podUid).isPresent()) {
            throw Refusal.of("claim " + key + " is a pod's ephemeral volume, and is deleted with that pod");
        }
        return store.delete(key);
    }

    /** Waits for a resize of that claim, which would set its limit again. The files of a PersistentVolume stay. */
    public void removeDeleted(NamespacedName key) throws IOException {
        synchronized (lockOf(key)) {
            removeDeleted();
        }
    }

    private void removeDeleted() throws IOException {
        for (Path claim : store.deleted()) {
            try {
                projects.release(ClaimStore.dataIn(claim));
            } catch (IOException e) {
                events.stateWarning("cannot clear the limit of a deleted claim: " + Failures.describe(e));
            }
            Folders.remove(claim);
        }
    }

    private Object lockOf(NamespacedName key) {
        return locks.computeIfAbsent(key, same -> new Object());
    }

    private static Bytes sizeOf(PersistentVolumeClaim claim) {
        return new Bytes(claim.size().value());
    }
}
