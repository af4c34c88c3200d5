package io.cglet.agent.policy.eviction;

import io.cglet.agent.model.api.NamespacedName;

/**
 * What one pod has of a resource, in bytes, inodes or tasks.
 *
 * @param freed what its eviction would give back
 * @param staying what it has put where that outlasts it: files outside its own folders, or in the machine's tmpfs
 */
public record PodUse(
        NamespacedName pod,
        int priority,
        boolean critical,
        boolean evictable,
        long requested,
        long freed,
        long staying) {
    public long held() {
        return freed + staying;
    }

    public PodUse with(long freedNow, long stayingNow) {
        return new PodUse(pod, priority, critical, evictable, requested, freedNow, stayingNow);
    }

    /** Nothing is requested of pids or inodes. */
    boolean exceedsRequest() {
        return held() > requested || requested == 0;
    }
}
