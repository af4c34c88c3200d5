package io.cglet.agent.model.config;

/** How containers are run. */
public enum RuntimeKind {
    /** As plain processes. */
    HOST,
    /** From images, through containerd or CRI-O. */
    CRI
}
