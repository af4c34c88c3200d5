package io.cglet.agent.report.status;

import io.cglet.agent.base.StatusReason;
import io.cglet.agent.model.api.Container;
import io.cglet.agent.model.api.PodSpec;
import io.cglet.agent.policy.lifecycle.ContainerState;
import io.cglet.agent.policy.lifecycle.Exit;
import io.cglet.agent.policy.lifecycle.PodPhases;
import io.cglet.agent.policy.lifecycle.PodState;
import io.cglet.agent.policy.resources.Amounts;
import io.cglet.cgroupfs.time.Moment;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.stream.Stream;

/**
 * What views show of a pod beyond its core/v1 form, worked out here so that a client only renders.
 *
 * @param restartInMillis the time left of the shortest back-off
 */
public record PodSummary(
        String namespace,
        String name,
        String status,
        int ready,
        int containers,
        int restarts,
        OptionalLong lastExitAgoMillis,
        Optional<String> lastExit,
        OptionalLong restartInMillis,
        OptionalLong pausedForMillis,
        long ageMillis,
        String qosClass,
        Amounts requests,
        Amounts limits,
        Optional<Consumption> consumption,
        Map<String, Integer> pids,
        String cgroup,
        String source,
        boolean fromImages) {

    public static PodSummary of(PodView view) {
        PodState pod = view.state();
        PodSpec spec = pod.pod().spec();
        List<Container> lasting = PodConditions.longRunning(spec);
        List<Container> counted = pod.isInitialized() ? lasting : spec.allContainers();
        Optional<Exit> lastExit = counted.stream()
                .flatMap(it -> pod.container(it.name()).lastExit().stream())
                .max(Comparator.comparingLong(exit -> exit.finishedAt().epochMillis()));
        return new PodSummary(
                pod.key().namespace(),
                pod.key().name(),
                statusOf(view),
                lasting.size() - PodConditions.unready(pod).size(),
                lasting.size(),
                counted.stream()
                        .mapToInt(it -> pod.container(it.name()).restartCount())
                        .sum(),
                lastExit.stream()
                        .mapToLong(exit ->
                                view.at().epochMillis() - exit.finishedAt().epochMillis())
                        .findFirst(),
                lastExit.map(exit -> exit.reason() + " (" + exit.code() + ")"),
                millisUntil(
                        view,
                        Stream.concat(
                                view.returnsAt().stream(),
                                spec.allContainers().stream().flatMap(it -> view.backOffUntil(it.name()).stream()))),
                millisUntil(view, pod.pausedUntil().stream()),
                view.at().epochMillis() - pod.createdAt().epochMillis(),
                view.plan().qosClass().toString(),
                view.plan().requests(),
                view.plan().limits(),
                view.consumption(),
                view.pids(),
                view.cgroup(),
                pod.desired().latest().origin(),
                view.fromImages());
    }

    private static OptionalLong millisUntil(PodView view, Stream<Moment> moments) {
        return moments.mapToLong(at -> at.since(view.at()).toMillis()).min();
    }

    /** kubectl's STATUS column. */
    public static String statusOf(PodView view) {
        PodState pod = view.state();
        if (pod.termination().isPresent()) {
            return pod.failure().map(StatusReason::reason).orElse("Terminating");
        }
        if (pod.allocation().isEmpty()) {
            return pod.desired().statusReason().map(StatusReason::reason).orElse("Pending");
        }
        List<Container> inits = pod.pod().spec().initContainers();
        for (int i = 0; i < inits.size() && !pod.isInitialized(); i++) {
            if (!PodPhases.hasPassed(pod, inits.get(i))) {
                return "Init:" + failureReason(view, inits.get(i)).orElse(i + "/" + inits.size());
            }
        }
        boolean windingDown = PodPhases.isWindingDown(pod);
        return Stream.concat(
                        pod.pod().spec().containers().stream(),
                        inits.stream().filter(it -> it.isSidecar() && !windingDown))
                .flatMap(container -> failureReason(view, container).stream())
                .findFirst()
                .orElseGet(() -> switch (PodPhases.phase(pod)) {
                    case PENDING -> "ContainerCreating";
                    case RUNNING -> windingDown ? "Completed" : "Running";
                    case SUCCEEDED -> "Completed";
                    case FAILED -> "Error";
                });
    }

    private static Optional<String> failureReason(PodView view, Container spec) {
        ContainerState container = view.state().container(spec.name());
        if (view.backOffUntil(spec.name()).isPresent()) {
            return Optional.of("CrashLoopBackOff");
        }
        return Optional.ofNullable(view.startProblems().get(spec.name()))
                .map(StatusReason::reason)
                .or(() -> container
                        .lastExit()
                        .filter(exit ->
                                exit.failed() && container.instance().isEmpty() && !container.restartRequested())
                        .map(Exit::reason));
    }
}
