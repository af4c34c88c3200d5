package io.cglet.agent.runtime.host;

import io.cglet.agent.base.Failures;
import io.cglet.agent.base.Modes;
import io.cglet.agent.base.StateWarnings;
import io.cglet.agent.model.api.Container;
import io.cglet.agent.model.api.VolumeMount;
import io.cglet.agent.model.api.VolumeSource;
import io.cglet.agent.runtime.ContainerId;
import io.cglet.agent.runtime.ContainerMount;
import io.cglet.agent.runtime.Launch;
import io.cglet.agent.runtime.NotReady;
import io.cglet.agent.runtime.PodContext;
import io.cglet.cgroupfs.mounts.MountLayout;
import io.cglet.cgroupfs.mounts.MountLayout.Access;
import io.cglet.cgroupfs.mounts.MountLayout.Bind;
import io.cglet.cgroupfs.mounts.MountLayout.Propagation;
import io.cglet.cgroupfs.process.MountNamespace;
import io.cglet.cgroupfs.process.ProcessId;
import io.cglet.cgroupfs.process.ProcessInfo;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;

/** Gives each run of a container that has volumes, devices, names of its own or a read-only root a mount namespace with them. */
final class HostMounts {
    /** Set for a shim that holds its workload's namespace. */
    static final String HELD = "CGLET_MOUNTS";

    private final Host host;
    private final TerminationFiles messages;
    private final HostNames names;
    private final StateWarnings warnings;
    private final Path stage;
    private final MountPlaceholders placeholders;

    /** By pod UID, what its containers were last prepared with. */
    private final Map<String, PodContext> prepared = new ConcurrentHashMap<>();

    HostMounts(Host host, TerminationFiles messages, HostNames names, StateWarnings warnings) {
        this.host = host;
        this.messages = messages;
        this.names = names;
        this.warnings = warnings;
        Path folder = host.folder().resolveSibling("host-mounts");
        this.stage = folder.resolve("stage");
        this.placeholders = new MountPlaceholders(folder.resolve("placeholders"));
    }

    void prepare(PodContext pod, Container container) {
        if (!container.volumeMounts().isEmpty()) {
            prepared.put(pod.uid(), pod);
        }
    }

    /**
     * Empty for a container that sees the machine as it is. The caller closes the result. A failure is a
     * {@link NotReady}, so that no container runs without its mounts.
     */
    Optional<MountNamespace> open(Launch launch, ProcessSpec process, HostEdits edits, RunFiles files) {
        boolean readOnlyRoot = launch.spec().securityContext().readOnlyRootFilesystem();
        boolean hasVolumes = !launch.spec().volumeMounts().isEmpty();
        try {
            List<Bind> binds = volumes(launch);
            binds.addAll(names.binds(launch.id().podUid(), launch.id().container()));
            // As with a kubelet, a volume takes the place of a plugin's mount.
            List<Path> taken = binds.stream().map(Bind::target).toList();
            edits.binds().stream().filter(it -> !taken.contains(it.target())).forEach(binds::add);
            if (binds.isEmpty() && !edits.hasMounts() && !readOnlyRoot) {
                return Optional.empty();
            }
            Path workingDir = Path.of(process.workingDir());
            messages.bind(TerminationMessage.of(launch.spec()), workingDir, files, binds)
                    .ifPresent(binds::add);
            placeholders.make(
                    launch.id().podUid(),
                    Stream.concat(binds.stream(), edits.devices().stream().map(it -> it.from(it.source())))
                            .toList());
            MountLayout layout = new MountLayout(binds, edits.devices(), readOnlyRoot, workingDir);
            return Optional.of(Namespaces.create(host.tools(), host.agent(), layout, Files.createDirectories(stage)));
        } catch (IOException e) {
            String besidesRoot = edits.hasMounts() ? "its devices" : "its own /etc/hosts or resolv.conf";
            String other = readOnlyRoot ? "readOnlyRootFilesystem" : besidesRoot;
            throw NotReady.creating("FailedMount", (hasVolumes ? "volumeMounts" : other) + ": " + Failures.describe(e));
        } finally {
            if (hasVolumes) {
                releaseSubPaths(launch.id());
            }
        }
    }

    private List<Bind> volumes(Launch launch) throws IOException {
        List<Bind> binds = new ArrayList<>();
        if (launch.spec().volumeMounts().isEmpty()) {
            return binds;
        }
        PodContext pod = prepared.get(launch.id().podUid());
        if (pod == null) {
            throw new IOException("the pod's volumes are not set up yet");
        }
        // A pod that an earlier release admitted, with its mounts ignored, is not admitted again.
        List<String> refusals = HostSupport.of(pod.pod(), host.agent()).refusals();
        if (!refusals.isEmpty()) {
            throw new IOException(String.join("; ", refusals));
        }
        for (ContainerMount mount :
                host.mounts().open(pod, launch.spec(), launch.invocation().env())) {
            binds.add(bind(mount));
        }
        return binds;
    }

    private static Bind bind(ContainerMount mount) throws IOException {
        Path source = mount.hostPath().orElseThrow(() -> new IOException("a host pod cannot mount an image"));
        if (mount.volume().source() instanceof VolumeSource.HostPath && Files.notExists(source)) {
            // As containerd does for a hostPath that has no type.
            Modes.set(Files.createDirectories(source), 0755);
        }
        Access readOnly = mount.spec().recursiveReadOnly() == VolumeMount.RecursiveReadOnly.DISABLED
                ? Access.READ_ONLY
                : Access.RECURSIVE_READ_ONLY;
        return new Bind(
                source,
                Path.of(mount.containerPath()).normalize(),
                mount.isReadOnly() ? readOnly : Access.READ_WRITE,
                mount.spec().propagation() == VolumeMount.Propagation.NONE ? Propagation.PRIVATE : Propagation.SLAVE);
    }

    private void releaseSubPaths(ContainerId id) {
        try {
            host.mounts().close(id.podUid(), id.container());
        } catch (IOException e) {
            warnings.warn("cannot unmount a subPath, and will try again: " + Failures.describe(e));
        }
    }

    /**
     * That of a run which has one. It comes from the shim or its logger, since a workload that has just started may not
     * have entered it yet. The caller closes the result.
     */
    static Optional<MountNamespace> of(RunRecord run) throws IOException {
        for (ProcessId holder : List.of(run.shim(), run.logger())) {
            Optional<ProcessInfo> process = ProcessInfo.of(holder);
            Map<String, String> env = process.isPresent() ? process.get().environment() : Map.of();
            if (!env.isEmpty()) {
                return env.containsKey(HELD) ? Optional.of(MountNamespace.heldBy(process.get())) : Optional.empty();
            }
        }
        return MountNamespace.of(
                ProcessInfo.of(run.main()).orElseThrow(() -> new IOException("the container is not running")));
    }

    /** Whether {@link #release} has anything to do. It never has on a node whose pods mount nothing. */
    boolean isInUse() {
        return !prepared.isEmpty() || Files.exists(stage);
    }

    /** For a pod that has no process left. Blocks. */
    void release(String podUid) {
        prepared.remove(podUid);
        try {
            placeholders.release(podUid);
        } catch (IOException e) {
            warnings.warn("cannot remove a mount point, and will try again: " + Failures.describe(e));
        }
    }
}
