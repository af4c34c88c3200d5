package io.cglet.agent.runtime.cri;

import io.cglet.cgroupfs.process.ProcessId;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;

/**
 * What the next agent needs to take over a pod's sandbox. Stored as it stands, from before the sandbox is asked for
 * until it has been removed.
 *
 * @param userRange the first of the machine's ids that are the pod's, if it has a user namespace
 */
record SandboxRecord(String bootId, int attempt, OptionalLong userRange, Optional<Made> made) {
    static final int FORMAT = 1;

    /** CRI-O keeps a process in a sandbox only if the pod shares a process namespace. */
    record Made(String id, Optional<ProcessId> process, List<String> addresses) {}
}
