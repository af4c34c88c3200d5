package io.cglet.agent.source.apiserver;

import io.cglet.agent.base.Failures;
import io.cglet.agent.report.events.EventLog;
import java.io.InterruptedIOException;
import java.util.HashMap;
import java.util.Map;

/** Reports each kind of failure once, and the API server's absence once for all. Thread-safe. */
final class Outages {
    private final EventLog events;
    private final Map<String, String> reported = new HashMap<>();
    private boolean away;

    Outages(EventLog events) {
        this.events = events;
    }

    synchronized void report(String what, Throwable failure) {
        String why = Failures.describe(failure);
        if (failure instanceof InterruptedIOException) {
            return; // the agent is ending
        }
        if (ApiFailure.in(failure).filter(it -> it.code() == 0).isPresent()) {
            if (!away) {
                events.warning(
                        events.node(), "ApiServerAway", "The API server is unreachable, and pods keep running: " + why);
            }
            away = true;
        } else if (!why.equals(reported.put(what, why))) {
            events.warning(events.node(), "ApiServerRefused", "Cannot " + what + ": " + why);
        }
    }

    synchronized void over(String what) {
        reported.remove(what);
    }

    /** For a request that has been answered. */
    synchronized void answered() {
        if (away) {
            events.normal(events.node(), "ApiServerBack", "The API server answers again");
        }
        away = false;
    }
}
