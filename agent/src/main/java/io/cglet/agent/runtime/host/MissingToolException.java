package io.cglet.agent.runtime.host;

import java.io.IOException;

/** This machine's programs cannot do what a container needs. The message names the field, if any, and the package. */
final class MissingToolException extends IOException {
    private static final long serialVersionUID = 1L;

    MissingToolException(String message) {
        super(message);
    }
}
