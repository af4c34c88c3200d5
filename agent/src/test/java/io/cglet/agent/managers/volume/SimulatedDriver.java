package io.cglet.agent.managers.volume;

import com.google.protobuf.MessageLite;
import io.cglet.agent.base.Io;
import io.cglet.agent.base.net.Rpc;
import io.cglet.agent.base.plugin.CallFailures;
import io.cglet.wire.Csi;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * A CSI driver whose calls take effect, are answered and time out as a seed has it, in any order. It notes each breach of the protocol.
 * As CSI asks of drivers, it answers ABORTED while a volume has an operation under way.
 */
final class SimulatedDriver {
    /** Its caller may have given up, or died. */
    private record Operation(String handle, MessageLite request, CompletableFuture<?> answer, int agent) {}

    /** By path, the handle. The driver remembers these across a reboot, while {@link #mounted} is the kernel's. */
    final Map<String, String> staged = new TreeMap<>();

    final Map<String, String> published = new TreeMap<>();
    final Set<Path> mounted = new HashSet<>();
    final List<String> breaches = new ArrayList<>();

    /** Operations on these never end. */
    final Set<String> hung = new HashSet<>();

    private final List<Operation> pending = new ArrayList<>();
    private final boolean stages;
    private final List<String> story;
    private int agent;

    SimulatedDriver(boolean stages, List<String> story) {
        this.stages = stages;
        this.story = story;
    }

    CsiDriver.Calls connect() {
        return this::call;
    }

    void agentDied() {
        agent++;
    }

    void reboot() {
        pending.clear();
        mounted.clear();
    }

    /** The handles of all that it has, or is working on. */
    Set<String> handlesInUse() {
        return Stream.of(
                        staged.values().stream(),
                        published.values().stream(),
                        pending.stream().map(Operation::handle))
                .flatMap(it -> it)
                .collect(Collectors.toSet());
    }

    @SuppressWarnings("unchecked") // Each answer is of its method's type.
    private <Q extends MessageLite, A extends MessageLite> CompletableFuture<A> call(
            Rpc<Q, A> rpc, Q request, Duration timeout) {
        if (rpc.equals(CsiDriver.GET_INFO)) {
            return CompletableFuture.completedFuture(
                    (A) Csi.NodeGetInfoResponse.newBuilder().setNodeId("id").build());
        }
        if (rpc.equals(CsiDriver.GET_CAPABILITIES)) {
            var ability = Csi.NodeServiceCapability.RPC.newBuilder().setTypeValue(stages ? 1 : 0);
            return CompletableFuture.completedFuture((A) Csi.NodeGetCapabilitiesResponse.newBuilder()
                    .addCapabilities(Csi.NodeServiceCapability.newBuilder().setRpc(ability))
                    .build());
        }
        // Each request has the handle as its first field.
        var fields = request.toByteString().newCodedInput();
        String handle = Io.get(() -> fields.readTag() > 0 ? fields.readString() : "");
        story.add(rpc.method().getBareMethodName() + " " + handle);
        if (pending.stream().anyMatch(it -> it.handle().equals(handle) && isAwaited(it))) {
            breaches.add("two calls at once for " + handle);
        }
        if (pending.stream().anyMatch(it -> it.handle().equals(handle))) {
            return CompletableFuture.failedFuture(CallFailures.of("ABORTED"));
        }
        CompletableFuture<A> answer = new CompletableFuture<>();
        pending.add(new Operation(handle, request, answer, agent));
        return answer;
    }

    private boolean isAwaited(Operation operation) {
        return operation.agent() == agent && !operation.answer().isDone();
    }

    /** Moves one operation on, and says whether there was one. */
    @SuppressWarnings("unchecked") // As above.
    boolean step(Random random, boolean isFaulty) {
        List<Operation> live = pending.stream()
                .filter(it -> isFaulty || !hung.contains(it.handle()))
                .toList();
        if (live.isEmpty()) {
            return false;
        }
        Operation operation = live.get(random.nextInt(live.size()));
        int fate = isFaulty ? random.nextInt(8) : 7;
        boolean goesOn = fate == 0 || hung.contains(operation.handle());
        story.add("the driver's fate for " + operation.handle() + " is " + fate);
        if (!goesOn) {
            pending.remove(operation);
        }
        if (!goesOn && fate != 1) {
            Io.run(() -> apply(operation.handle(), operation.request()));
        }
        if (isAwaited(operation) && (goesOn || fate <= 2)) {
            operation
                    .answer()
                    .completeExceptionally(CallFailures.of(fate == 1 && !goesOn ? "INTERNAL" : "DEADLINE_EXCEEDED"));
        } else if (isAwaited(operation)) {
            ((CompletableFuture<Csi.Empty>) operation.answer()).complete(Csi.Empty.getDefaultInstance());
        }
        return true;
    }

    private void apply(String handle, MessageLite request) throws IOException {
        if (request instanceof Csi.NodeStageVolumeRequest stage) {
            require(Files.isDirectory(Path.of(stage.getStagingTargetPath())), "no folder to stage " + handle + " on");
            staged.put(stage.getStagingTargetPath(), handle);
            mounted.add(Path.of(stage.getStagingTargetPath()));
        } else if (request instanceof Csi.NodeUnstageVolumeRequest unstage) {
            require(!published.containsValue(handle), handle + " is unstaged while it is published");
            staged.remove(unstage.getStagingTargetPath());
            mounted.remove(Path.of(unstage.getStagingTargetPath()));
        } else if (request instanceof Csi.NodePublishVolumeRequest publish) {
            Path target = Path.of(publish.getTargetPath());
            require(
                    !stages || handle.startsWith("csi-") || mounted.contains(Path.of(publish.getStagingTargetPath())),
                    handle + " is published but not staged");
            published.put(publish.getTargetPath(), handle);
            require(
                    !handle.startsWith("single") || Collections.frequency(published.values(), handle) == 1,
                    handle + " is published twice");
            mounted.add(Files.isDirectory(target) ? target : Files.createDirectory(target));
            Files.writeString(target.resolve("rows"), "");
        } else if (request instanceof Csi.NodeUnpublishVolumeRequest unpublish) {
            Path target = Path.of(unpublish.getTargetPath());
            require(
                    !mounted.remove(target) || Files.exists(target.resolve("rows")),
                    "the files of " + handle + " were deleted");
            Files.deleteIfExists(target.resolve("rows"));
            published.remove(unpublish.getTargetPath());
        }
    }

    private void require(boolean holds, String breach) {
        if (!holds) {
            breaches.add(breach);
        }
    }
}
