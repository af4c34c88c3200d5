package io.cglet.agent.pods;

import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.agent.model.api.Container;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.policy.lifecycle.CgroupLayout;
import io.cglet.agent.policy.lifecycle.Exit;
import io.cglet.agent.policy.lifecycle.PodPhases;
import io.cglet.agent.policy.lifecycle.PodState;
import io.cglet.agent.policy.lifecycle.Termination;
import io.cglet.agent.policy.resources.PlannedCgroup;
import io.cglet.agent.policy.resources.PodPlan;
import io.cglet.agent.policy.resources.QosClass;
import io.cglet.agent.report.status.PodView;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.ControlValue;
import io.cglet.cgroupfs.linux.KernelException;
import io.cglet.cgroupfs.subtree.Subtrees;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** What must hold of a node that has been left in peace, judged from the kernel and the processes. */
final class Converged {
    private Converged() {}

    static void check(TestNode node) throws KernelException {
        Map<NamespacedName, Pod> expected = new HashMap<>();
        node.desired.pods().forEach((key, pod) -> expected.put(key, pod.pod()));
        Set<NamespacedName> finished = new HashSet<>();
        for (SimulatedSource source : node.sources) {
            expected.putAll(source.expected());
            finished.addAll(source.finished());
        }
        assertThat(node.runtime.alive())
                .as("runs of finished pods")
                .noneMatch(run -> finished.contains(run.id().pod()));
        List<PodView> views = node.views().stream()
                .filter(view -> !finished.contains(view.state().key()))
                .toList();
        assertThat(views).map(view -> view.state().key()).containsExactlyInAnyOrderElementsOf(expected.keySet());
        List<CgroupPath> inUse = new ArrayList<>();
        List<PodPlan> plans = new ArrayList<>();
        for (PodView view : views) {
            // An edit that still waited for room when the pod finished does not run it again.
            Pod pod = PodPhases.isFinished(view.state())
                            && view.state().desired().statusReason().isPresent()
                            && view.state().allocation().isPresent()
                    ? view.state().pod()
                    : expected.get(view.state().key());
            List<FakeRun> runs = node.runtime.alive().stream()
                    .filter(run -> run.id().pod().equals(pod.key()))
                    .toList();
            checkRuns(node, pod, view.state(), runs);
            assertThat(node.store.files.get(view.state().uid()).pod()).isEqualTo(view.state());
            if (runs.isEmpty()) {
                continue;
            }
            PodPlan plan = node.policy().planner().planPod(pod);
            plans.add(plan);
            CgroupPath podCgroup = runs.get(0).launch.cgroup().parent();
            inUse.add(podCgroup);
            checkFiles(node, podCgroup, plan.cgroup());
            for (FakeRun run : runs) {
                inUse.add(run.launch.cgroup());
                checkFiles(
                        node,
                        run.launch.cgroup(),
                        plan.container(run.id().container()).orElseThrow().cgroup());
            }
        }
        List<CgroupPath> found = new ArrayList<>(node.podCgroups());
        if (node.images.isPresent()) {
            // An agent that dies as it starts a container has not stored the leaf's name, which then goes with its pod.
            found.removeIf(leaf -> !inUse.contains(leaf) && inUse.contains(leaf.parent()));
        }
        assertThat(found).containsExactlyInAnyOrderElementsOf(inUse);
        assertThat(node.runtime.alive()).allMatch(run -> inUse.contains(run.launch.cgroup()));
        CgroupPath burstable = new CgroupLayout(Subtrees.simulated(node.kernel).root()).tier(QosClass.BURSTABLE);
        checkFiles(node, burstable, node.policy().planner().planTiers(plans).burstable());
    }

    private static void checkRuns(TestNode node, Pod pod, PodState state, List<FakeRun> runs) throws KernelException {
        for (FakeRun run : runs) {
            Container spec = pod.spec().container(run.id().container()).orElseThrow();
            assertThat(run.end()).as("%s ended and left a child", run.name()).isEmpty();
            assertThat(node.kernel.cgroups().processes(run.launch.cgroup()))
                    .containsExactlyInAnyOrderElementsOf(node.processes.family(run.mainPid));
            assertThat(run.launch.spec().command())
                    .as("the command of %s", run.name())
                    .isEqualTo(spec.command());
            assertThat(state.container(spec.name()).restartCount())
                    .isEqualTo(run.id().attempt());
        }
        List<String> running = runs.stream().map(run -> run.id().container()).toList();
        for (Container app : pod.spec().containers()) {
            Optional<Exit> exit = state.container(app.name()).lastExit();
            boolean mayRest = switch (pod.spec().restartPolicy()) {
                case ALWAYS -> false;
                case ON_FAILURE -> exit.filter(it -> it.code() == 0).isPresent();
                case NEVER ->
                    exit.isPresent()
                            || state.isTerminating(Termination.Cause.SANDBOX_LOST)
                            || state.container(RandomPods.INIT)
                                    .lastExit()
                                    .filter(Exit::failed)
                                    .isPresent();
            };
            assertThat(mayRest || running.contains(app.name()))
                    .as("%s/%s runs: %s", pod.key(), app.name(), state.containers())
                    .isTrue();
        }
    }

    private static void checkFiles(TestNode node, CgroupPath path, PlannedCgroup planned) throws KernelException {
        for (ControlValue value : node.version.render(planned.settings(), TestNode.CAPACITY.pageSize())) {
            if (value.file().matches("(cpu|pids)\\..*|memory\\.(max|limit_in_bytes)")) {
                assertThat(node.read(path, value.file()))
                        .as("%s of %s", value.file(), path)
                        .isEqualTo(value.text());
            }
        }
    }
}
