package io.cglet.agent.source.apiserver;

import java.io.IOException;
import java.time.Duration;
import java.util.Optional;

/** A request that the API server refused, or with the code 0, that it did not answer. */
public final class ApiFailure extends IOException {
    static final int NOT_FOUND = 404;
    static final int CONFLICT = 409;
    static final int GONE = 410;
    static final int INTERNAL_ERROR = 500;

    private static final long serialVersionUID = 1L;

    private final int code;
    private final Duration retryAfter;

    ApiFailure(int code, String message, Duration retryAfter) {
        super(message);
        this.code = code;
        this.retryAfter = retryAfter;
    }

    static Optional<ApiFailure> in(Throwable failure) {
        return failure instanceof ApiFailure found
                ? Optional.of(found)
                : Optional.ofNullable(failure.getCause()).flatMap(ApiFailure::in);
    }

    int code() {
        return code;
    }

    /** Whether the same request may succeed later. */
    boolean isTransient() {
        return code == 0 || code == 401 || code == 429 || code >= 500;
    }

    /** The wait that the server asked for; zero if it did not, or if the failure is of another kind. */
    static Duration retryAfter(Throwable failure) {
        return in(failure).map(it -> it.retryAfter).orElse(Duration.ZERO);
    }
}
