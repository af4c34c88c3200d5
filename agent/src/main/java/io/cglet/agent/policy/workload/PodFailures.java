package io.cglet.agent.policy.workload;

import io.cglet.agent.model.api.ApiNames;
import io.cglet.agent.model.api.Container;
import io.cglet.agent.model.api.JobSpec;
import io.cglet.agent.policy.lifecycle.PodState;
import io.cglet.agent.policy.lifecycle.Termination;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Finds the rule of a {@code podFailurePolicy} that a failed pod meets. */
final class PodFailures {
    /** With the message that Kubernetes gives a Job which the rule fails. */
    record Match(JobSpec.FailureAction action, String message) {}

    private PodFailures() {}

    static Match match(List<JobSpec.FailureRule> rules, PodState pod) {
        for (int i = 0; i < rules.size(); i++) {
            JobSpec.FailureRule rule = rules.get(i);
            Optional<String> cause = rule.onExitCodes()
                    .flatMap(codes -> byExitCode(codes, pod))
                    .or(() -> byCondition(rule.onConditions(), pod));
            if (cause.isPresent()) {
                return new Match(
                        rule.action(), cause.get() + " matching " + ApiNames.of(rule.action()) + " rule at index " + i);
            }
        }
        return new Match(JobSpec.FailureAction.COUNT, "");
    }

    private static Optional<String> byExitCode(JobSpec.ExitCodes codes, PodState pod) {
        return pod.pod().spec().allContainers().stream()
                .map(Container::name)
                .flatMap(name -> pod
                        .container(name)
                        .lastExit()
                        .filter(exit -> codes.matches(name, exit.code()))
                        .map(exit ->
                                "Container " + name + " for pod " + pod.key() + " failed with exit code " + exit.code())
                        .stream())
                .findFirst();
    }

    private static Optional<String> byCondition(List<JobSpec.Condition> conditions, PodState pod) {
        return conditions.stream()
                .filter(it -> statusOf(it.type(), pod)
                        .filter(status -> it.status().equals(status ? "True" : "False"))
                        .isPresent())
                .map(it -> "Pod " + pod.key() + " has condition " + it.type())
                .findFirst();
    }

    /** The end of the machine or of its sandbox is no fault of a pod's either. */
    private static Optional<Boolean> statusOf(String type, PodState pod) {
        boolean disrupted = Stream.of(
                        Termination.Cause.EVICTED, Termination.Cause.PREEMPTED, Termination.Cause.SANDBOX_LOST)
                .anyMatch(pod::isTerminating);
        return type.equals("DisruptionTarget")
                ? Optional.of(true).filter(any -> disrupted)
                : Optional.ofNullable(pod.conditions().get(type)).map(PodState.Transition::status);
    }
}
