package io.cglet.cli.client;

import com.fasterxml.jackson.databind.JsonNode;
import io.cglet.cli.render.Table;
import io.cglet.cli.render.Text;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.LongFunction;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Tables of pods, from summaries as JSON: binding them to records would cost a client more than all else it does. */
public final class PodTables {
    private static final String NONE = "-";

    private PodTables() {}

    static Map<String, String> row(JsonNode pod, boolean withNamespace, boolean wide) {
        Map<String, String> row = new LinkedHashMap<>();
        if (withNamespace) {
            row.put("NAMESPACE", pod.path("namespace").asText());
        }
        row.put("NAME", pod.path("name").asText());
        row.put(
                "READY",
                pod.path("ready").asInt() + "/" + pod.path("containers").asInt());
        row.put("STATUS", status(pod));
        row.put("RESTARTS", restarts(pod));
        row.put("AGE", age(pod.path("ageMillis")));
        if (wide) {
            putResources(row, pod);
            row.put("SOURCE", pod.path("source").asText());
        }
        return row;
    }

    /** What each pod asked for, and what it got. */
    public static Table outcome(List<JsonNode> pods) {
        List<Map<String, String>> rows = new ArrayList<>();
        for (JsonNode pod : pods) {
            Map<String, String> row = new LinkedHashMap<>();
            String namespace = pod.path("namespace").asText();
            String name = pod.path("name").asText();
            row.put("POD", namespace.equals("default") ? name : namespace + "/" + name);
            putResources(row, pod);
            row.put("RESTARTS", pod.path("restarts").asText());
            boolean waits = pod.has("restartInMillis") && pod.has("lastExit");
            String cause = waits ? " after " + pod.path("lastExit").asText() : "";
            row.put("STATUS", pod.path("status").asText() + cause);
            rows.add(row);
        }
        return Table.of(rows);
    }

    private static void putResources(Map<String, String> row, JsonNode pod) {
        JsonNode used = pod.path("consumption");
        row.put("QOS", pod.path("qosClass").asText());
        row.put("CPU REQ/LIM", asked(pod, "cpuMillis", Text::millicores));
        row.put("USED", figure(used, "averageCpuMillis", Text::millicores));
        row.put("THROTTLED", figure(used, "throttledPercent", percent -> percent + "%"));
        row.put("MEM REQ/LIM", asked(pod, "memoryBytes", Text::bytes));
        row.put("PEAK", figure(used, "peakMemoryBytes", Text::bytes));
        row.put("OOM", used.path("oomKills").asText(NONE));
    }

    private static String figure(JsonNode used, String name, LongFunction<String> format) {
        return used.isMissingNode() ? NONE : format.apply(used.path(name).asLong());
    }

    private static String asked(JsonNode pod, String resource, LongFunction<String> format) {
        return Stream.of("requests", "limits")
                .map(side -> pod.path(side).path(resource).asLong())
                .map(amount -> amount == 0 ? NONE : format.apply(amount))
                .collect(Collectors.joining("/"));
    }

    static String status(JsonNode pod) {
        String status = pod.path("status").asText();
        if (pod.has("restartInMillis")) {
            // Rounded up, so that a wait never shows as 0s.
            status += " (restart in "
                    + Text.age(Duration.ofMillis(pod.path("restartInMillis").asLong() + 999)) + ")";
        }
        return pod.has("pausedForMillis") ? status + " (paused for " + age(pod.path("pausedForMillis")) + ")" : status;
    }

    private static String restarts(JsonNode pod) {
        int restarts = pod.path("restarts").asInt();
        return restarts > 0 && pod.has("lastExitAgoMillis")
                ? restarts + " (" + age(pod.path("lastExitAgoMillis")) + " ago)"
                : Integer.toString(restarts);
    }

    private static String age(JsonNode millis) {
        return Text.age(Duration.ofMillis(millis.asLong()));
    }
}
