package io.cglet.agent.report.events;

import io.cglet.cgroupfs.time.Moment;
import java.time.Instant;
import java.time.temporal.ChronoUnit;

/** Times as the Kubernetes API writes them: RFC 3339, in UTC, to the second. */
public final class ApiTime {
    private ApiTime() {}

    public static String format(Moment moment) {
        return format(moment.wall());
    }

    public static String format(Instant time) {
        return time.truncatedTo(ChronoUnit.SECONDS).toString();
    }
}
