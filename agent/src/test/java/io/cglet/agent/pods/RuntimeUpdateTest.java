package io.cglet.agent.pods;

import static io.cglet.agent.pods.TestNode.MI;
import static org.assertj.core.api.Assertions.assertThat;
import static org.mockito.ArgumentMatchers.any;
import static org.mockito.Mockito.doAnswer;
import static org.mockito.Mockito.doReturn;
import static org.mockito.Mockito.mock;
import static org.mockito.Mockito.when;

import io.cglet.agent.base.Io;
import io.cglet.agent.managers.cgroup.ManagedCgroups;
import io.cglet.agent.policy.lifecycle.RuntimeIds;
import io.cglet.agent.runtime.Launch;
import io.cglet.agent.runtime.Run;
import io.cglet.agent.runtime.Sandbox;
import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.CgroupSettings;
import io.cglet.cgroupfs.Limit;
import io.cglet.cgroupfs.WeightCurve;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** A container's cgroup that a runtime writes to as well, with the weights of runc 1.3. */
class RuntimeUpdateTest {
    private record Update(CgroupSettings settings, CompletableFuture<Void> answer) {}

    private final TestNode node = new TestNode();
    private final FakeImages images = node.stubbedImages();
    private final Run run = mock(Run.class);
    private final List<Update> updates = new ArrayList<>();
    private CgroupSettings told;
    private CgroupPath leaf;

    @BeforeEach
    void startPod() {
        doReturn(CompletableFuture.completedFuture(new Sandbox("1", List.of(), new CompletableFuture<>())))
                .when(images)
                .prepare(any(), any(), any());
        doAnswer(call -> start(call.getArgument(0))).when(images).start(any());
        node.restartAgent();
        want("1", 64);
    }

    private CompletableFuture<Run> start(Launch launch) throws IOException {
        RuntimeIds ids = new RuntimeIds(0, "containerd://c1", "app", "c1", Optional.empty());
        leaf = launch.cgroup().parent().child("c1");
        int pid = node.processes.spawn();
        when(run.id()).thenReturn(launch.id());
        when(run.ids()).thenReturn(Optional.of(ids));
        when(run.revision()).thenReturn(launch.revision());
        when(run.startedAt()).thenReturn(node.clock.now());
        when(run.isOfThisBoot()).thenReturn(true);
        when(run.pid()).thenReturn(OptionalInt.of(pid));
        when(run.watch()).thenReturn(new CompletableFuture<>());
        when(run.hasQuadraticWeight()).thenReturn(true);
        when(run.needsUpdate(any())).thenAnswer(call -> !told.equals(quadratic(call.getArgument(0))));
        when(run.update(any())).thenAnswer(call -> {
            updates.add(new Update(call.getArgument(0), new CompletableFuture<>()));
            return updates.get(updates.size() - 1).answer();
        });
        doReturn(List.of(run)).when(images).recover();
        return launch.placement().hold(ids).thenApply(held -> {
            Io.run(() -> node.kernel.cgroups().attach(leaf, pid));
            Io.run(() -> write(launch.settings()));
            return run;
        });
    }

    private static CgroupSettings quadratic(CgroupSettings settings) {
        return settings.withCpuShares(settings.cpuShares(), WeightCurve.QUADRATIC);
    }

    /** As runc does, without a look at what is in use. */
    private void write(CgroupSettings settings) throws IOException {
        told = quadratic(settings);
        node.kernel.write(leaf, "cpu.weight", Integer.toString(WeightCurve.QUADRATIC.weight(settings.cpuShares())));
        node.kernel.write(leaf, "memory.max", settings.memoryMax().toString());
    }

    private void answer(int update) throws IOException {
        write(updates.get(update).settings());
        updates.get(update).answer().complete(null);
        node.settle();
    }

    private void want(String cpu, int memoryMi) {
        node.want(TestNode.pod(
                "web",
                "containers: [{name: app, image: app, command: [a], resources: {requests: {cpu: %s}, limits: {memory: %dMi}}}]"
                        .formatted(cpu, memoryMi)));
    }

    @Test
    void theRuntimesWeightIsLeftAndIsWhatDriftIsRepairedTo() throws IOException {
        node.advance(ManagedCgroups.SWEEP);
        node.restartAgent();
        assertThat(node.read(leaf, "cpu.weight")).isEqualTo("100");
        assertThat(node.read(leaf.parent(), "cpu.weight")).isEqualTo("39");
        assertThat(node.messages("DriftRepaired")).isEmpty();
        assertThat(node.messages("Resized")).isEmpty();
        assertThat(updates).isEmpty();

        want("2", 64);
        answer(0);
        node.kernel.write(leaf, "cpu.weight", "79");
        node.settle();

        assertThat(node.read(leaf, "cpu.weight")).isEqualTo("174");
        assertThat(node.messages("Resized")).hasSize(1);
        assertThat(node.messages("DriftRepaired")).singleElement().asString().contains("put back \"174\"");
    }

    @Test
    void aLowerMemoryLimitIsSentOnlyOnceTheCgroupHoldsIt() throws IOException {
        node.kernel.setMemoryUse(leaf, new Bytes(50 * MI), Bytes.ZERO);
        want("1", 32);
        node.advance(ManagedCgroups.SWEEP);
        assertThat(updates).isEmpty();

        node.kernel.setMemoryUse(leaf, new Bytes(10 * MI), Bytes.ZERO);
        node.advanceSeconds(1);

        assertThat(updates).map(it -> it.settings().memoryMax()).containsExactly(Limit.of(32 * MI));
    }

    @Test
    void aMemoryLimitDoesNotRisePastOneThatTheRuntimeHasYetToWrite() throws IOException {
        want("1", 32);
        want("1", 128);
        assertThat(node.read(leaf, "memory.max")).isEqualTo(Long.toString(32 * MI));
        assertThat(node.status("web", "/containerStatuses/0/resources/limits/memory"))
                .isEqualTo("32Mi");

        answer(0);
        answer(1);

        assertThat(node.read(leaf, "memory.max")).isEqualTo(Long.toString(128 * MI));
        assertThat(node.status("web", "/containerStatuses/0/resources/limits/memory"))
                .isEqualTo("128Mi");
        assertThat(node.messages("DriftRepaired")).isEmpty();
    }

    @Test
    void aFailedUpdateIsTriedAgainLaterButNotDuringAPause() throws IOException {
        want("1", 32);
        updates.get(0).answer().completeExceptionally(new IOException("down"));
        node.advance(ManagedCgroups.POLL.minusSeconds(1));
        assertThat(updates).hasSize(1);

        node.reconciler.queries().pause(TestNode.key("web"), Duration.ofMinutes(1));
        node.advanceSeconds(59);
        assertThat(updates).hasSize(1);

        node.advanceSeconds(1);
        assertThat(updates).hasSize(2);
    }
}
