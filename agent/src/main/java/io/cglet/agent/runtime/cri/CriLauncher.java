package io.cglet.agent.runtime.cri;

import io.cglet.agent.base.Failures;
import io.cglet.agent.base.Io;
import io.cglet.agent.model.config.ImageConfig;
import io.cglet.agent.policy.lifecycle.RuntimeIds;
import io.cglet.agent.runtime.ContainerMount;
import io.cglet.agent.runtime.Launch;
import io.cglet.agent.runtime.NotReady;
import io.cglet.agent.runtime.Run;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.systemd.Slices;
import io.cglet.wire.Cri;
import java.io.IOException;
import java.util.List;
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
        ContainerPreparer.Ready ready = pod.readyToStart(name);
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

    private Cri.ContainerConfig describe(ContainerPreparer.Ready ready) {
        try {
            CriFiles files = CriFiles.of(host.stateDir(), launch.id());
            files.prepare();
            List<ContainerMount> mounts = host.mounts()
                    .open(ready.context(), launch.spec(), launch.invocation().env());
            return new ContainerConfigs(host, launch, ready, mounts, settings).build(files);
        } catch (IOException e) {
            throw new NotReady("CreateContainerConfigError", Failures.describe(e));
        }
    }

    /** Whatever an earlier run or try has left goes first: the runtime takes no name twice. */
    private CompletableFuture<String> create(ContainerPreparer.Ready ready, Cri.ContainerConfig config) {
        pod.tried(launch.id().container());
        String sandbox = ready.placed().sandbox().id();
        Cri.ListContainersRequest earlier = Cri.ListContainersRequest.newBuilder()
                .setFilter(Cri.ContainerFilter.newBuilder()
                        .setSandbox(sandbox)
                        .putLabels(Labels.CONTAINER, launch.id().container()))
                .build();
        return client.call(Calls.LIST_CONTAINERS, earlier)
                .thenCompose(list -> Io.inSequence(list.getItemsList(), old -> runs.remove(old.getId())))
                .thenCompose(cleared -> client.call(
                        Calls.CREATE_CONTAINER,
                        Cri.CreateContainerRequest.newBuilder()
                                .setSandbox(sandbox)
                                .setConfig(config)
                                .setSandboxConfig(ready.placed().config())
                                .build()))
                .handle((id, failure) -> {
                    if (failure != null) {
                        throw new NotReady("CreateContainerError", Failures.describe(failure));
                    }
                    return id.getContainerId();
                });
    }

    private CompletableFuture<CriRun> record(ContainerPreparer.Ready ready, String id, Cri.Image image) {
        CgroupPath podCgroup = ready.context().cgroup();
        boolean crio = ready.facts().name().equals("cri-o");
        String leaf = Slices.isSlice(podCgroup)
                ? (crio ? "crio-" : "cri-containerd-") + id + ".scope"
                : (crio ? "crio-" : "") + id;
        RuntimeIds ids = new RuntimeIds(
                launch.id().attempt(),
                ready.facts().name() + "://" + id,
                image.getDigestsList().stream().findFirst().orElse(image.getId()),
                leaf);
        CriRunRecord created = CriRunRecord.of(
                        ready.context(),
                        launch.id(),
                        launch.revision(),
                        ids,
                        host.clock().bootId(),
                        host.clock().now())
                .in(ready.placed().sandbox())
                .withResources(ContainerResources.of(launch.settings()));
        // CRI-O has made the cgroup by now, and does not write to it again at the start.
        CriRunRecord record = RuntimeWeight.observed(created, launch.settings().cpuShares(), host.reader());
        return launch.placement()
                .hold(ids)
                .thenApplyAsync(
                        held -> {
                            try {
                                return runs.begin(record);
                            } catch (IOException e) {
                                throw new NotReady(
                                        "CreateContainerError", "cannot record the run: " + Failures.describe(e));
                            }
                        },
                        host.workers());
    }
}
