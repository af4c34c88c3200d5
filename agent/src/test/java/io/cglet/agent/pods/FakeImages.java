package io.cglet.agent.pods;

import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.agent.base.DiskUse;
import io.cglet.agent.base.Futures;
import io.cglet.agent.model.api.Container;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.PresentImage;
import io.cglet.agent.model.config.NodeConfig;
import io.cglet.agent.policy.lifecycle.RuntimeIds;
import io.cglet.agent.runtime.ContainerId;
import io.cglet.agent.runtime.ContainerRuntime;
import io.cglet.agent.runtime.ImageService;
import io.cglet.agent.runtime.Launch;
import io.cglet.agent.runtime.LogQuery;
import io.cglet.agent.runtime.NotReady;
import io.cglet.agent.runtime.PodContext;
import io.cglet.agent.runtime.PodStorage;
import io.cglet.agent.runtime.Run;
import io.cglet.agent.runtime.Sandbox;
import io.cglet.agent.runtime.ServiceAccounts;
import io.cglet.agent.runtime.StreamRequest;
import io.cglet.agent.runtime.StreamingServer;
import io.cglet.agent.runtime.Support;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.time.Moment;
import java.io.IOException;
import java.io.OutputStream;
import java.net.URI;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.BiConsumer;
import java.util.function.BooleanSupplier;

/**
 * Sandboxes around the runs of a {@link FakeRuntime}, which also recovers them. Like the
 * real one it outlives agents, and does its work in the background.
 */
class FakeImages implements ContainerRuntime, ImageService, StreamingServer {
    private record Made(Sandbox sandbox, CgroupPath parent) {}

    /** While it is down it makes and removes no sandbox. */
    boolean down;

    /** The images that no registry has. */
    final Set<String> missing = new HashSet<>();

    private final Map<String, Made> sandboxes = new TreeMap<>();
    private final FakeRuntime runs;
    private final FakeVolumes volumes;
    private final Executor background;
    private int ids;

    FakeImages(TestNode node) {
        this.runs = node.runtime;
        this.volumes = node.volumes;
        this.background = node.background::add;
    }

    @Override
    public CompletableFuture<Void> pull(PodContext pod, BiConsumer<String, String> events) {
        return Futures.submit(background, () -> {
            if (down || pod.pod().spec().images().anyMatch(missing::contains)) {
                throw new NotReady("ErrImagePull", "Failed to pull image");
            }
            return null;
        });
    }

    List<String> podsWithSandboxes() {
        return List.copyOf(sandboxes.keySet());
    }

    void loseSandbox(String podUid) {
        sandboxes.get(podUid).sandbox().lost().complete(null);
    }

    void reboot() {
        sandboxes.clear();
    }

    /** What the last agent was waiting for tells it nothing any more. */
    void forgetAgent() {
        sandboxes.replaceAll((uid, made) -> made.sandbox().lost().isDone()
                ? made
                : new Made(new Sandbox(made.sandbox().id(), List.of(), new CompletableFuture<>()), made.parent()));
    }

    @Override
    public CompletableFuture<Sandbox> prepare(PodContext pod, Container container, Progress progress) {
        CompletableFuture<Sandbox> result = new CompletableFuture<>();
        background.execute(() -> {
            if (down) {
                result.completeExceptionally(NotReady.creating("RuntimeNotReady", "the runtime is down"));
            } else if (!result.isDone()) {
                Sandbox sandbox = sandboxes
                        .compute(
                                pod.uid(),
                                (uid, made) ->
                                        made == null || made.sandbox().lost().isDone()
                                                ? new Made(
                                                        new Sandbox("s" + ids++, List.of(), new CompletableFuture<>()),
                                                        pod.cgroup())
                                                : made)
                        .sandbox();
                progress.sandboxReady(sandbox);
                if (container.image().filter(missing::contains).isPresent()) {
                    result.completeExceptionally(new NotReady("ErrImagePull", "Failed to pull image"));
                } else {
                    result.complete(sandbox);
                }
            }
        });
        return result;
    }

    @Override
    public CompletableFuture<Run> start(Launch launch) {
        String uid = launch.id().podUid();
        CgroupPath parent = sandboxes.get(uid).parent();
        assertThat(parent)
                .as("the cgroup of the sandbox of %s", launch.id())
                .isEqualTo(launch.cgroup().parent());
        assertThat(volumes.mounted).as("the volumes of %s", launch.id()).contains(uid);
        String id = "c" + ids++;
        RuntimeIds named = new RuntimeIds(
                launch.id().attempt(),
                "fake://" + id,
                "image",
                id,
                launch.spec().image());
        Launch placed = new Launch(
                launch.id(),
                launch.revision(),
                launch.pod(),
                launch.spec(),
                launch.invocation(),
                launch.edits(),
                parent.child(id),
                launch.oomScoreAdj(),
                launch.logs(),
                launch.settings(),
                launch.target(),
                launch.placement());
        return launch.placement()
                .hold(named)
                .thenCompose(held -> runs.start(placed, Optional.of(named)))
                .thenApply(run -> {
                    volumes.emptyDirs.merge(uid, 1, Integer::sum);
                    return run;
                });
    }

    @Override
    public boolean hasSandbox(String podUid) {
        return sandboxes.containsKey(podUid);
    }

    @Override
    public CompletableFuture<Void> stopSandbox(String podUid) {
        return Futures.submit(background, () -> {
            if (down) {
                throw new IOException("the runtime is down");
            }
            sandboxes.remove(podUid);

            return null;
        });
    }

    @Override
    public Optional<String> sandboxChange(Pod before, Pod after) {
        return Optional.of("The edit of hostname needs a new sandbox")
                .filter(any -> !before.document()
                        .at("/spec/hostname")
                        .equals(after.document().at("/spec/hostname")));
    }

    @Override
    public CompletableFuture<Optional<Sandbox>> recoverSandbox(PodContext pod, boolean running) {
        return CompletableFuture.completedFuture(
                Optional.ofNullable(sandboxes.get(pod.uid())).map(Made::sandbox));
    }

    @Override
    public Set<String> podUids() {
        return Set.copyOf(sandboxes.keySet());
    }

    @Override
    public void forgetPod(String podUid) {
        sandboxes.remove(podUid);
        runs.forgetPod(podUid);
    }

    @Override
    public void forgetContainer(String podUid, String container) {
        runs.forgetContainer(podUid, container);
    }

    @Override
    public String name() {
        return "images";
    }

    @Override
    public Traits traits() {
        return new Traits(true, List.of());
    }

    @Override
    public Support support(Pod pod) {
        return runs.support(pod);
    }

    @Override
    public List<Run> recover() {
        return List.of();
    }

    @Override
    public PodStorage storage(String podUid) {
        return runs.storage(podUid);
    }

    @Override
    public CompletableFuture<Boolean> hasAnsweredSince(Moment since) {
        return CompletableFuture.completedFuture(!down);
    }

    @Override
    public DiskUse imageUse() {
        return DiskUse.NONE;
    }

    @Override
    public void configure(NodeConfig config, Set<String> namedImages) {}

    @Override
    public void freeDisk() {}

    @Override
    public void connect() {}

    @Override
    public void copyLog(ContainerId id, LogQuery query, BooleanSupplier follow, OutputStream out) {
        throw new UnsupportedOperationException("the reconciler never calls this");
    }

    @Override
    public URI streamUrl(RuntimeIds container, StreamRequest request) {
        throw new UnsupportedOperationException("the reconciler never calls this");
    }

    @Override
    public URI forwardUrl(String podUid, List<Integer> ports) {
        throw new UnsupportedOperationException("the reconciler never calls this");
    }

    @Override
    public void usePodCidr(String ranges) {}

    @Override
    public void useServiceAccounts(ServiceAccounts accounts) {}

    @Override
    public List<PresentImage> list() {
        return List.of();
    }
}
