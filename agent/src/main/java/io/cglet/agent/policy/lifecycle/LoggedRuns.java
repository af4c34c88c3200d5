package io.cglet.agent.policy.lifecycle;

import io.cglet.agent.base.Refusal;
import java.util.Optional;

/** Which run of a container a request for its log means. */
public final class LoggedRuns {
    private LoggedRuns() {}

    /** The previous one is that which the status shows as {@code lastState}, and in a back-off that is the latest. */
    public static int choose(PodState pod, String name, boolean previous) throws Refusal {
        ContainerState container = pod.container(name);
        String podName = pod.key().name();
        String which = "container \"" + name + "\" in pod \"" + podName + "\"";
        if (!previous) {
            if (container.starts() == 0) {
                throw Refusal.of(which + " has not started; see: cglet describe pod " + podName);
            }
            return container.starts() - 1;
        }
        boolean lastIsCurrent = container.instance().isEmpty()
                && !PodPhases.waitsToRun(pod, pod.pod().spec().container(name).orElseThrow());
        return (lastIsCurrent ? container.exitBefore() : container.lastExit())
                .orElseThrow(() -> Refusal.of("previous terminated " + which + " not found"))
                .attempt();
    }

    public static boolean stillRuns(PodState now, String uid, String name, int attempt) {
        return now.uid().equals(uid)
                && now.instance(name).map(Instance::attempt).equals(Optional.of(attempt));
    }
}
