package io.cglet.agent.model.config;

/** What the node can run short of, the most urgent first. */
public enum EvictionSignal {
    MEMORY("memory.available", "memory"),
    /** What is left under the limit of all pods together. */
    ALLOCATABLE_MEMORY("allocatableMemory.available", "memory"),
    PIDS("pid.available", "pids"),
    NODE_SPACE("nodefs.available", "ephemeral-storage"),
    IMAGE_SPACE("imagefs.available", "ephemeral-storage"),
    NODE_INODES("nodefs.inodesFree", "inodes"),
    IMAGE_INODES("imagefs.inodesFree", "inodes");

    private final String apiName;
    private final String resource;

    EvictionSignal(String apiName, String resource) {
        this.apiName = apiName;
        this.resource = resource;
    }

    /** As the message of an eviction names it. */
    public String resource() {
        return resource;
    }

    @Override
    public String toString() {
        return apiName;
    }
}
