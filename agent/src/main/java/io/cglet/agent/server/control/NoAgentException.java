package io.cglet.agent.server.control;

import java.io.IOException;

/** Nobody could be reached on the control socket. */
public final class NoAgentException extends IOException {
    private static final long serialVersionUID = 1L;

    NoAgentException(String message, IOException cause) {
        super(message, cause);
    }
}
