package io.cglet.agent.managers.volume;

/** Which of a pod's emptyDirs outlast the removal of its sandbox. */
public enum KeptVolumes {
    /** The pod is over. */
    NONE,
    /** The pod is to run again later, and must give its memory back meanwhile. */
    ON_DISK,
    /** The pod starts again at once in a new sandbox, so those with {@code medium: Memory} stay mounted too. */
    ALL
}
