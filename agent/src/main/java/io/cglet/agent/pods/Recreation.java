package io.cglet.agent.pods;

import io.cglet.agent.model.api.Pod;
import io.cglet.agent.policy.lifecycle.PodPhases;
import io.cglet.agent.policy.lifecycle.Restarts;
import io.cglet.agent.policy.resources.QosClass;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.time.Moment;
import java.util.Optional;

/**
 * Carries out the edits that neither a cgroup nor a sandbox can follow in place. The pod stops and starts again under
 * the same UID, so its logs and emptyDirs stay, and it holds its requests meanwhile, so no other pod takes its place.
 */
record Recreation(Dependencies deps, PodStore store, SandboxSteps sandboxes) {
    /** Begins to stop the pod if it cannot become that version as it runs, and says whether it did. */
    boolean stopFor(PodEntry entry, Pod next, Moment now) {
        Optional<String> cause = cause(entry, next).filter(any -> sandboxes.isSetUp(entry));
        cause.ifPresent(it -> stop(entry, it, now));
        return cause.isPresent();
    }

    Optional<String> cause(PodEntry entry, Pod next) {
        Pod current = entry.pod();
        if (!entry.state().source().runsPodsAgain()) {
            return Optional.empty(); // of all that would need it, the API server lets only annotations change
        }
        if (!store.devices().requestsOf(current).equals(store.devices().requestsOf(next))) {
            return Optional.of("Its devices change");
        }
        return QosClass.of(current) == QosClass.of(next)
                ? deps.runtimes().of(next).sandboxChange(current, next)
                : Optional.of("Its QoS class changes from " + QosClass.of(current) + " to " + QosClass.of(next));
    }

    /** Gives a pod the cgroup of its QoS class. It is found running in another only if an agent lost its state. */
    void followQosClass(PodEntry entry, Moment now) {
        QosClass qos = entry.plan().qosClass();
        CgroupPath due = store.layout().pod(qos, entry.uid());
        if (due.equals(entry.cgroup())) {
            return;
        }
        if (!sandboxes.isSetUp(entry)) {
            entry.cgroups().forget();
            entry.cgroup = due;
        } else if (!PodPhases.isWindingDown(entry.state())) {
            stop(entry, "Its cgroup is not that of its QoS class, " + qos, now);
        }
    }

    private void stop(PodEntry entry, String cause, Moment now) {
        entry.normal("Killing", cause + ", so it restarts; its logs and emptyDirs are kept");
        store.update(entry, state -> Restarts.recreating(state, now));
    }
}
