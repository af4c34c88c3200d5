package io.cglet.agent.policy.lifecycle;

import io.cglet.agent.base.Refusal;

/** Which run of a container a request for its log means. */
public final class LoggedRuns {
    private LoggedRuns() {}

    /** The previous one is that which the status shows as {@code lastState}, and in a back-off that is the latest. */
    public static int choose(PodState pod, String name, boolean previous) throws Refusal {
        ContainerState container = pod.container(name);
        String which = "container \"" + name + "\" in pod \"" + pod.key().name() + "\"";
        if (!previous) {
            if (container.starts() == 0) {
                throw Refusal.of(which + " has not started; see: cglet describe pod "
                        + pod.key().name());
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
                && now.container(name)
                        .instance()
                        .filter(instance -> instance.attempt() == attempt)
                        .isPresent();
    }
}
