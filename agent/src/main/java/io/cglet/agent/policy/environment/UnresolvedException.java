package io.cglet.agent.policy.environment;

/** A container's environment, or the content of a volume, cannot be made. The message names the field and never a value. */
public final class UnresolvedException extends Exception {
    private static final long serialVersionUID = 1L;

    public UnresolvedException(String message) {
        super(message);
    }
}
