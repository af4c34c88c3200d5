package io.cglet.agent.app;

import io.cglet.agent.base.Failures;
import io.cglet.agent.base.Io;
import io.cglet.agent.report.events.EventLog;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/** The fields that one reload could not put in force. Its methods return the value that is in force afterwards. */
final class ReloadReport {
    private final List<String> notInForce = new ArrayList<>();

    void note(String field, String until) {
        notInForce.add(field + " is not in force until " + until);
    }

    <T> T untilRestart(String field, T inForce, T wanted) {
        if (!inForce.equals(wanted)) {
            note(field, "a restart");
        }
        return inForce;
    }

    /** The change must leave things as they were if it fails. */
    <T> T attempt(String field, T inForce, T wanted, Io.Task change) {
        try {
            change.run();
            return wanted;
        } catch (IOException e) {
            notInForce.add(field + " stays as it was: " + Failures.describe(e));
            return inForce;
        }
    }

    void publish(EventLog events) {
        if (notInForce.isEmpty()) {
            events.normal(events.node(), "Reloaded", "Reloaded the configuration");
        } else {
            events.warning(
                    events.node(), "Reloaded", "Reloaded the configuration in part: " + String.join("; ", notInForce));
        }
    }
}
