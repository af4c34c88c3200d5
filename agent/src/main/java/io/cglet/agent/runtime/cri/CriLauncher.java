package io.cglet.agent.runtime.cri;

import io.cglet.agent.base.Failures;
import io.cglet.agent.base.Io;
import io.cglet.agent.base.Modes;
import io.cglet.agent.model.config.ImageConfig;
import io.cglet.agent.policy.lifecycle.RuntimeIds;
import io.cglet.agent.runtime.ContainerMount;
import io.cglet.agent.runtime.Launch;
import io.cglet.agent.runtime.NotReady;
import io.cglet.agent.runtime.Run;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.systemd.Slices;
import io.cglet.cgroupfs.time.Clock;
import io.cglet.wire.Cri;
import java.io.IOException;
import java.nio.file.Files;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** Starts one run: has the runtime create the container, has its cgroup made with its limits, records it, and only then starts it. */
record CriLauncher(CriHost host, CriClient client, CriRuns runs, CriPod pod, Launch launch, ImageConfig settings) {

    CompletableFuture<Run> start() {
        String name = launch.id().container();
        launch.invocation().firstBinaryVariable().ifPresent(variable -> {
            throw new NotReady(
                    "CreateContainerConfigError",
                    "env " + variable
                            + " holds bytes of a Secret that are not UTF-8, which a container runtime would replace; mount the Secret as a volume, or store the value in base64");
        });
        CriPod.Ready ready = pod.readyToStart(name);
        Cri.Image image = ready.imageOf(launch.spec());
        return CompletableFuture.completedFuture(ready)
                .thenApply(this::describe)
                .thenCompose(config -> create(ready, config))
                .thenCompose(id -> record(ready, id, image))
                .thenCompose(run -> run.start().<Run>thenApply(started -> run))
                .whenComplete((run, failure) -> {
                    if (failure != null) {
                        runs.releaseSubPaths(launch.id().podUid(), name);
                    }
                });
    }

    private Cri.ContainerConfig describe(CriPod.Ready ready) {
        try {
            CriFiles files = CriFiles.of(host.stateDir(), launch.id());
            files.prepare();
            logs().prepare(launch.id());
            Modes.set(Files.createFile(files.message()), 0666); // the container may be any user
            List<ContainerMount> mounts = host.mounts()
                    .open(ready.context(), launch.spec(), launch.invocation().env());
            return new ContainerConfigs(host, launch, ready, mounts, settings).build(files, logs().of(launch.id()));
        } catch (IOException e) {
            throw new NotReady("CreateContainerConfigError", Failures.describe(e));
        }
    }

    /** Whatever an earlier run or try has left goes first: the runtime takes no name twice. */
    private CompletableFuture<String> create(CriPod.Ready ready, Cri.ContainerConfig config) {
        String name = launch.id().container();
        boolean mayHaveEarlier = pod.noteCreation(name);
        String sandbox = ready.placed().sandbox().id();
        var filter = Cri.ContainerFilter.newBuilder().setSandbox(sandbox).putLabels(Labels.CONTAINER, name);
        var earlier = Cri.ListContainersRequest.newBuilder().setFilter(filter);
        var create = Cri.CreateContainerRequest.newBuilder().setSandbox(sandbox).setConfig(config);
        create.setSandboxConfig(ready.placed().config());
        var listed = mayHaveEarlier
                ? client.call(Calls.LIST_CONTAINERS, earlier.build())
                : CompletableFuture.completedFuture(Cri.ListContainersResponse.getDefaultInstance());
        return listed.thenCompose(list -> Io.inSequence(list.getItemsList(), old -> runs.remove(old.getId())))
                .thenCompose(cleared -> client.call(Calls.CREATE_CONTAINER, create.build()))
                .handle((id, failure) -> {
                    if (failure != null) {
                        throw new NotReady("CreateContainerError", Failures.describe(failure));
                    }
                    return id.getContainerId();
                });
    }

    private CompletableFuture<CriRun> record(CriPod.Ready ready, String id, Cri.Image image) {
        CgroupPath podCgroup = ready.context().cgroup();
        boolean crio = ready.facts().name().equals("cri-o");
        String leaf = Slices.isSlice(podCgroup)
                ? (crio ? "crio-" : "cri-containerd-") + id + ".scope"
                : (crio ? "crio-" : "") + id;
        RuntimeIds ids = new RuntimeIds(
                        launch.id().attempt(),
                        ready.facts().name() + "://" + id,
                        image.getDigestsList().stream().findFirst().orElse(image.getId()),
                        leaf,
                        launch.spec().image())
                .with(new RuntimeIds.Facts(
                        Optional.empty(),
                        ready.facts().featuresOf(ready.context().handler()).getRecursiveReadOnly()));
        Clock clock = host.clock();
        CriRunRecord created = CriRunRecord.of(
                        ready.context(), launch.id(), launch.revision(), ids, clock.bootId(), clock.now())
                .in(ready.placed().sandbox())
                .withResources(ContainerResources.of(launch.settings()));
        // CRI-O has made the cgroup by now, and does not write to it again at the start.
        CriRunRecord record = created.withObservedWeight(launch.settings().cpuShares(), host.reader());
        return launch.placement().hold(ids).thenApplyAsync(held -> begin(record), host.workers());
    }

    private PodLogs logs() {
        return host.logsOf(launch.id().podUid());
    }

    /** Before the start, so that no crash of the agent leaves a container running without it. */
    private void linkLog(CriRunRecord record) {
        try {
            logs().link(record.id(), record.criId());
        } catch (IOException e) {
            host.warn(
                    record.id(),
                    "Degraded",
                    "Log shippers may miss its log, which cannot be linked: " + Failures.describe(e));
        }
    }

    private CriRun begin(CriRunRecord record) {
        linkLog(record);
        try {
            return runs.begin(record);
        } catch (IOException e) {
            throw new NotReady(
                    "CreateContainerError",
                    "cannot save the container's state in the state folder: " + Failures.describe(e));
        }
    }
}
