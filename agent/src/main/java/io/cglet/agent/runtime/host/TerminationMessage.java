package io.cglet.agent.runtime.host;

import io.cglet.agent.model.api.Container;

/** Where a container's termination message is looked for. Stored as it stands. */
record TerminationMessage(String path, boolean fallBackToLog) {
    static final TerminationMessage DEFAULT = new TerminationMessage("/dev/termination-log", false);

    static TerminationMessage of(Container spec) {
        return new TerminationMessage(
                spec.terminationMessagePath(),
                spec.terminationMessagePolicy() == Container.TerminationMessagePolicy.FALLBACK_TO_LOGS_ON_ERROR);
    }

    boolean hasDefaultPath() {
        return path.equals(DEFAULT.path);
    }
}
