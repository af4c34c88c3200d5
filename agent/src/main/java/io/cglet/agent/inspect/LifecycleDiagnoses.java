package io.cglet.agent.inspect;

import io.cglet.agent.base.StatusReason;
import io.cglet.agent.inspect.Diagnosis.Code;
import io.cglet.agent.model.api.Container;
import io.cglet.agent.model.api.Quantity;
import io.cglet.agent.model.api.ResourceRequirements;
import io.cglet.agent.model.config.BackOffTiming;
import io.cglet.agent.model.config.NodeConfig;
import io.cglet.agent.policy.lifecycle.BackOff;
import io.cglet.agent.policy.lifecycle.ContainerState;
import io.cglet.agent.policy.lifecycle.Exit;
import io.cglet.agent.policy.lifecycle.PodPhases;
import io.cglet.agent.policy.lifecycle.PodState;
import io.cglet.agent.policy.lifecycle.Restarts;
import io.cglet.agent.policy.lifecycle.Termination;
import io.cglet.agent.report.events.ApiTime;
import io.cglet.agent.report.history.Departure;
import io.cglet.cgroupfs.time.Moment;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.Stream;

/** Why a pod's containers are not running, from what its agent or runtime has recorded. Pure. */
final class LifecycleDiagnoses {
    /** An exit longer ago than this says little about how the container runs now. */
    private static final Duration RECENT = Duration.ofHours(1);

    private LifecycleDiagnoses() {}

    /** The last run of a kubelet's container, which has ended. */
    record EndedRun(String container, int code, String reason, Instant finishedAt, int restarts) {}

    /** For one of cglet's pods; with {@code only}, for that container. */
    static List<Diagnosis> of(PodState pod, Optional<String> only, BackOffTiming node, Instant now) {
        List<Diagnosis> found = new ArrayList<>();
        String name = pod.key().toString();
        Optional<StatusReason> waiting = pod.desired().statusReason();
        if (waiting.isPresent() && !pod.hasInstances() && !pod.comesBack()) {
            String reason = waiting.get().reason();
            List<String> evidence = List.of(waiting.get().message());
            found.add(new Diagnosis(Code.NOT_STARTED, name, "cannot start: " + reason, evidence, remedy(reason)));
        }
        Optional<Termination> termination = pod.termination();
        termination.flatMap(Termination::failure).ifPresent(failure -> {
            if (termination.get().isDisruption()) {
                found.add(ofDisruption(pod, termination.get(), failure, node, now));
            } else {
                String summary = "has failed permanently: " + failure.reason();
                String remedy = "Run it again with: cglet restart pod " + name;
                found.add(new Diagnosis(Code.FAILED, name, summary, List.of(failure.message()), remedy));
            }
        });
        for (Container spec : pod.pod().spec().allContainers()) {
            if (only.orElse(spec.name()).equals(spec.name())) {
                pod.container(spec.name())
                        .lastExit()
                        .ifPresent(exit -> found.addAll(afterExit(pod, spec, exit, node, now)));
            }
        }
        return found;
    }

    private static String remedy(String statusReason) {
        return switch (statusReason) {
            case "CannotEnforce" ->
                "Change the field named in the message; cglet doctor says what this machine can enforce.";
            case "Forbidden" -> "Change its requests and limits, or the rule named in the message.";
            case "ExceededQuota" -> "Lower its requests, or raise the quota; cglet get quota shows what is left.";
            case "NodeAffinity", "TaintToleration" ->
                "Change its node selector, affinity or tolerations; cglet get node -o yaml shows labels and taints.";
            case "Evicted" -> "It starts when the pressure is over; cglet get node -o yaml shows the cause.";
            default -> "Lower its requests, or remove another pod; cglet get node shows what is left.";
        };
    }

    private static Diagnosis ofDisruption(
            PodState pod, Termination termination, StatusReason failure, BackOffTiming node, Instant now) {
        List<String> evidence = new ArrayList<>(List.of(failure.message()));
        Optional<StatusReason> statusReason =
                pod.desired().statusReason().filter(any -> pod.comesBack() && !pod.hasInstances());
        statusReason.ifPresent(it -> evidence.add(it.message()));
        Instant backOffEnds = Restarts.returnsAt(pod, pod.backOffTiming(node)).wall();
        String next = !pod.comesBack()
                ? "its cluster decides whether another pod replaces it"
                : statusReason.isPresent()
                        ? "is waiting to be admitted again"
                        : backOffEnds.isAfter(now)
                                ? "is in back-off until " + ApiTime.format(backOffEnds)
                                : "is about to restart";
        String verb = termination.cause() == Termination.Cause.PREEMPTED ? "preempted" : "evicted";
        String summary = "was " + verb + " at " + ApiTime.format(termination.at()) + ", and " + next;
        return new Diagnosis(Code.EVICTED, pod.key().toString(), summary, evidence, remedy(termination));
    }

    private static String remedy(Termination disruption) {
        if (disruption.cause() == Termination.Cause.PREEMPTED) {
            return "Raise its priority, or lower requests so that both pods fit.";
        }
        return disruption
                .signal()
                .map(signal -> switch (signal) {
                    case MEMORY, ALLOCATABLE_MEMORY ->
                        "Raise its memory request to what it uses, or give it a memory limit.";
                    case PIDS -> "Look for leaked threads or unreaped children, or limit it with cglet/pids.";
                    case NODE_SPACE, IMAGE_SPACE, NODE_INODES, IMAGE_INODES ->
                        "Make it write less, and remove the files that it left outside its logs and emptyDirs.";
                })
                .orElse("Raise resources.limits.ephemeral-storage, or lower containerLogMaxSize.");
    }

    private static List<Diagnosis> afterExit(PodState pod, Container spec, Exit exit, BackOffTiming node, Instant now) {
        ContainerState state = pod.container(spec.name());
        String name = pod.key() + "/" + spec.name();
        List<String> evidence = new ArrayList<>();
        evidence.add(ended(exit, now) + ", after running for "
                + Units.age(exit.finishedAt().since(exit.startedAt())));
        if (exit.unhealthy()) {
            evidence.add("it was stopped because a probe or hook failed");
        }
        exit.message().lines().findFirst().ifPresent(line -> evidence.add("its message: " + line));
        evidence.add("restarted " + Units.count(state.restartCount(), "time"));
        String logs = "See why with: cglet logs " + pod.key() + " -c " + spec.name()
                + (state.instance().isPresent() ? " --previous" : "");
        boolean stoppedOnPurpose =
                state.restartRequested() || pod.isRemoved() || pod.isTerminating(Termination.Cause.SHUTDOWN);

        List<Diagnosis> found = new ArrayList<>();
        BackOffTiming timing = pod.backOffTiming(node);
        Optional<Instant> until =
                PodPhases.backOffUntil(pod, spec.name(), timing).map(Moment::wall);
        boolean recent = exit.finishedAt().wall().isAfter(now.minus(RECENT));
        if (until.isPresent()) {
            evidence.add("the back-off is " + Units.age(state.backOff().delay(timing)) + ", and doubles up to "
                    + Units.age(timing.max()));
            String when = until.get().isBefore(now.minusSeconds(5))
                    ? ", which has passed: no agent seems to be running"
                    : ", " + Units.age(Duration.between(now, until.get())) + " from now";
            String summary = "is in back-off until " + ApiTime.format(until.get()) + when;
            String remedy = logs + "; then skip the back-off with: cglet restart pod " + pod.key();
            found.add(new Diagnosis(Code.BACK_OFF, name, summary, evidence, remedy));
        } else if (exit.failed()
                && state.instance().isEmpty()
                && !stoppedOnPurpose
                && !PodPhases.waitsToRun(pod, spec)) {
            found.add(new Diagnosis(Code.FAILED, name, "has failed, and will not be restarted", evidence, logs));
        } else if (exit.failed() && state.backOff().failures() > 0 && recent && !stoppedOnPurpose) {
            found.add(new Diagnosis(Code.RESTARTED, name, "failed, and was restarted", evidence, logs));
        }
        if (exit.reason().equals(Exit.OOM_KILLED) && (recent || state.instance().isEmpty())) {
            Quantity limit = spec.resources().limit(ResourceRequirements.MEMORY);
            found.add(oomKilled(
                    name, evidence.get(0), limit.signum() > 0 ? Optional.of(limit.toString()) : Optional.empty()));
        }
        return found;
    }

    static Diagnosis ofDeparture(Departure departure, Instant now) {
        Instant at = departure.at().wall();
        List<String> evidence = new ArrayList<>(List.of(departure.message()));
        departure
                .pod()
                .containers()
                .forEach((name, state) -> state.lastExit()
                        .ifPresent(exit -> evidence.add(name + ": " + ended(exit, now) + "; restarted "
                                + Units.count(state.restartCount(), "time"))));
        return new Diagnosis(
                Code.DELETED,
                departure.pod().key().toString(),
                "was " + departure.reason().name().toLowerCase(Locale.ROOT) + " " + Units.age(Duration.between(at, now))
                        + " ago, at " + ApiTime.format(at),
                evidence,
                "To run it again, apply its manifest to a running agent.");
    }

    /** The kubelet keeps its back-off in memory. Its waits cannot have doubled more often than it has restarted. */
    static List<Diagnosis> ofKubelet(String pod, EndedRun run, Instant now) {
        String name = pod + "/" + run.container();
        String ended = ended(run.code(), run.reason(), run.finishedAt(), now);
        Instant latest = run.finishedAt().plus(new BackOff(run.restarts(), 0).delay(NodeConfig.DEFAULTS.backOff()));
        String logs = "See why with: kubectl logs -n " + pod.replace("/", " ") + " -c " + run.container();
        List<Diagnosis> found = new ArrayList<>();
        if (run.restarts() == 0) {
            found.add(new Diagnosis(Code.FAILED, name, "has failed, and has not been restarted", List.of(ended), logs));
        } else {
            String summary = "is in back-off until about " + ApiTime.format(latest) + " at the latest";
            String basis = "this assumes the kubelet's default back-off, which it checks every 10 to 15s";
            List<String> evidence = List.of(ended, "restarted " + Units.count(run.restarts(), "time"), basis);
            found.add(new Diagnosis(Code.BACK_OFF, name, summary, evidence, logs));
        }
        if (run.reason().equals(Exit.OOM_KILLED)) {
            found.add(oomKilled(name, ended, Optional.empty()));
        }
        return found;
    }

    private static Diagnosis oomKilled(String name, String ended, Optional<String> limit) {
        return new Diagnosis(
                Code.OOM_KILLED,
                name,
                "was killed for lack of memory",
                Stream.concat(Stream.of(ended), limit.map(amount -> "its memory limit is " + amount).stream())
                        .toList(),
                "Raise resources.limits.memory if it hit that limit, or make it use less; cglet recommend suggests a value.");
    }

    private static String ended(Exit exit, Instant now) {
        return ended(exit.code(), exit.reason(), exit.finishedAt().wall(), now);
    }

    private static String ended(int code, String reason, Instant at, Instant now) {
        return "its last run ended " + Units.age(Duration.between(at, now)) + " ago with exit code " + code + " ("
                + reason + ")";
    }
}
