package io.cglet.agent.app;

import io.cglet.agent.base.Failures;
import io.cglet.agent.base.Futures;
import io.cglet.agent.base.Threads;
import io.cglet.agent.model.api.Container;
import io.cglet.agent.model.api.Workload;
import io.cglet.agent.pods.PodQueries;
import io.cglet.agent.pods.WorkloadQueries;
import io.cglet.agent.policy.lifecycle.ContainerState;
import io.cglet.agent.policy.lifecycle.Exit;
import io.cglet.agent.policy.lifecycle.Instance;
import io.cglet.agent.policy.lifecycle.LoggedRuns;
import io.cglet.agent.policy.lifecycle.PodPhases;
import io.cglet.agent.policy.lifecycle.PodState;
import io.cglet.agent.report.events.Subject;
import io.cglet.agent.report.status.WorkloadView;
import io.cglet.agent.runtime.ContainerId;
import io.cglet.agent.runtime.LogQuery;
import java.io.IOException;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.stream.Stream;

/** Follows workloads that are meant to finish: copies the output of each run of a container, and tells when all are over. */
public final class BatchRun {
    /** Where output goes. Each stream is written by one thread, and closed at the end of its run. */
    public interface Output {
        /** {@code alone} tells whether it is of the only container that the manifests have. */
        OutputStream open(ContainerId run, boolean alone);
    }

    /** What did not succeed, for people. Nothing if all did. */
    public record Result(List<String> failures) {}

    private final AgentParts parts;
    private final WorkloadQueries workloads;
    private final Output output;
    private final Set<ContainerId> followed = new HashSet<>();
    private final List<CompletableFuture<?>> copies = new ArrayList<>();
    private final Executor threads =
            task -> Threads.named("output").newThread(task).start();
    private List<String> stuckAtLastPoll = List.of();

    BatchRun(AgentParts parts, Output output) {
        this.parts = parts;
        this.workloads = parts.reconciler().workloads();
        this.output = output;
        parts.loop().execute(workloads::keepFinishedPods);
    }

    /** The workloads that never finish by themselves. Call it before the agent runs. */
    public List<Workload.Id> endless() {
        return workloads.snapshot().workloads().stream()
                .filter(it -> it.kind() == Workload.Kind.CRON_JOB
                        || it.template().spec().runsForever())
                .map(Workload::id)
                .toList();
    }

    /** Empty until all are over and their output is copied. Waits for the loop. */
    public Optional<Result> poll() throws IOException {
        List<WorkloadView> views = parts.loop().ask(() -> workloads.views(any -> true));
        boolean alone = views.size() == 1
                && views.get(0).workload().replicas() == 1
                && views.get(0).workload().template().spec().allContainers().size() == 1;
        List<PodState> pods =
                views.stream().flatMap(view -> view.pods().stream()).toList();
        pods.forEach(pod -> follow(pod, alone));
        copies.removeIf(CompletableFuture::isDone);
        List<WorkloadView> open =
                views.stream().filter(view -> view.outcome().isEmpty()).toList();
        List<String> stuck = open.stream()
                .filter(BatchRun::isStuck)
                .map(view -> view.workload().id() + " cannot start: "
                        + view.waitsFor().orElse(""))
                .toList();
        // Seen twice, since a pod that has just ended may have left its resources to one that waits.
        boolean over = copies.isEmpty() && stuck.size() == open.size() && stuck.equals(stuckAtLastPoll);
        stuckAtLastPoll = stuck;
        Stream<String> failed = views.stream()
                .filter(view -> view.outcome().equals(Optional.of(false)))
                .map(view -> view.workload().id() + " failed");
        return Optional.of(new Result(Stream.concat(failed, stuck.stream()).toList()))
                .filter(any -> over);
    }

    /** Whether all its unfinished pods have been refused. If that holds for every workload, none will make way. */
    private static boolean isStuck(WorkloadView view) {
        List<PodState> unfinished = view.pods().stream()
                .filter(pod -> !PodPhases.isFinished(pod) || pod.comesBack())
                .toList();
        return !unfinished.isEmpty()
                && unfinished.stream()
                        .allMatch(pod -> pod.allocation().isEmpty()
                                && pod.desired().statusReason().isPresent());
    }

    private void follow(PodState pod, boolean alone) {
        for (Container container : pod.pod().spec().allContainers()) {
            ContainerState state = pod.container(container.name());
            Stream<Integer> ended = Stream.of(state.exitBefore(), state.lastExit())
                    .flatMap(Optional::stream)
                    .map(Exit::attempt);
            Stream<Integer> running =
                    state
                            .instance()
                            .filter(it -> it.stage() != Instance.Stage.LAUNCHING)
                            .map(Instance::attempt)
                            .stream();
            Stream.concat(ended, running)
                    .map(attempt -> new ContainerId(pod.uid(), pod.key(), container.name(), attempt))
                    .filter(followed::add)
                    .forEachOrdered(run -> copies.add(Futures.submit(threads, () -> copy(pod, run, alone))));
        }
    }

    private ContainerId copy(PodState pod, ContainerId run, boolean alone) {
        PodQueries queries = parts.reconciler().queries();
        Callable<Boolean> stillRuns = () -> queries.state(run.pod())
                .filter(now -> LoggedRuns.stillRuns(now, run.podUid(), run.container(), run.attempt()))
                .isPresent();
        try (OutputStream out = output.open(run, alone)) {
            parts.deps()
                    .runtimes()
                    .of(pod.pod())
                    .copyLog(
                            run,
                            LogQuery.ALL,
                            () -> Futures.submit(parts.loop(), stillRuns).join(),
                            out);
        } catch (IOException e) {
            parts.deps()
                    .events()
                    .warning(Subject.container(pod, run.container()), "LogUnavailable", Failures.describe(e));
        }
        return run;
    }
}
