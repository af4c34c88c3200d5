package io.cglet.agent.base;

import java.io.IOException;

/** The agent's "no" to a request, in words for the person who made it. */
public final class Refusal extends IOException {
    private static final long serialVersionUID = 1L;

    private final boolean badInput;

    private Refusal(String message, boolean badInput) {
        super(message);
        this.badInput = badInput;
    }

    public static Refusal of(String message) {
        return new Refusal(message, false);
    }

    public static Refusal ofBadInput(String message) {
        return new Refusal(message, true);
    }

    /** Whether the request itself was wrong, rather than impossible now. */
    public boolean isBadInput() {
        return badInput;
    }
}
