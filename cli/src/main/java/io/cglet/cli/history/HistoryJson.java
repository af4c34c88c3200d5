package io.cglet.cli.history;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.policy.resources.Amounts;
import io.cglet.agent.report.events.ApiTime;
import io.cglet.agent.report.events.Event;
import io.cglet.agent.report.events.OomKill;
import io.cglet.agent.report.history.History;
import io.cglet.agent.report.history.Recommendation;
import io.cglet.agent.report.history.Sample;
import java.time.Instant;
import java.util.List;

/** The JSON of {@code history} and {@code recommend}. CPU is in millicores and memory in bytes, as in {@code plan}. */
final class HistoryJson {
    private HistoryJson() {}

    static ObjectNode usage(List<History.Past> pasts) {
        ObjectNode document = JsonNodeFactory.instance.objectNode();
        ArrayNode items = document.putArray("items");
        for (History.Past past : pasts) {
            ObjectNode item = items.addObject()
                    .put("namespace", past.id().pod().namespace())
                    .put("pod", past.id().pod().name())
                    .put("container", past.id().container());
            past.latest()
                    .ifPresent(series -> putSizes(item, new Recommendation.Sizes(series.requests(), series.limits())));
            ArrayNode samples = item.putArray("samples");
            past.samples().forEach(sample -> putSample(samples.addObject(), sample));
            ArrayNode kills = item.putArray("kills");
            past.kills().forEach(kill -> putKill(kills.addObject(), kill));
        }
        return document;
    }

    private static void putSample(ObjectNode json, Sample sample) {
        json.put("time", Instant.ofEpochSecond(sample.end()).toString()).put("seconds", sample.seconds());
        if (sample.isMeasured()) {
            json.put("cpu", sample.cpuMillis())
                    .put("peakCpu", sample.peakCpuMillis())
                    .put("memory", sample.memoryBytes())
                    .put("throttledPercent", sample.throttledPercent());
        }
        json.put("restarts", sample.restarts());
    }

    private static void putKill(ObjectNode json, Event event) {
        OomKill kill = event.kill().orElseThrow();
        json.put("time", ApiTime.format(event.last()))
                .put("count", event.count())
                .put("wholeContainer", kill.wholeContainer());
        kill.victim().ifPresent(victim -> json.put("victim", victim.name()).put("pid", victim.pid()));
        kill.boundary().ifPresent(boundary -> {
            json.put("scope", boundary.scope().toString());
            boundary.limitBytes().ifPresent(bytes -> json.put("limit", bytes));
        });
        json.put("message", event.message());
    }

    static ObjectNode recommendations(List<Recommendation> recommendations) {
        ObjectNode document = JsonNodeFactory.instance.objectNode();
        ArrayNode items = document.putArray("items");
        for (Recommendation workload : recommendations) {
            ObjectNode item = items.addObject()
                    .put("namespace", workload.namespace())
                    .put("kind", workload.kind())
                    .put("name", workload.name());
            ArrayNode containers = item.putArray("containers");
            for (Recommendation.Advice advice : workload.containers()) {
                ObjectNode json = containers
                        .addObject()
                        .put("name", advice.container())
                        .put("measuredSeconds", advice.measured().toSeconds());
                putSizes(json.putObject("current"), advice.current());
                advice.proposed().ifPresent(sizes -> putSizes(json.putObject("recommended"), sizes));
                advice.evidence().forEach(json.putArray("evidence")::add);
                advice.warnings().forEach(json.putArray("warnings")::add);
            }
            workload.patch().ifPresent(patch -> item.set("patch", patch));
        }
        return document;
    }

    private static void putSizes(ObjectNode json, Recommendation.Sizes sizes) {
        putAmounts(json.putObject("requests"), sizes.requests());
        putAmounts(json.putObject("limits"), sizes.limits());
    }

    private static void putAmounts(ObjectNode json, Amounts amounts) {
        if (amounts.cpuMillis() > 0) {
            json.put("cpu", amounts.cpuMillis());
        }
        if (amounts.memoryBytes() > 0) {
            json.put("memory", amounts.memoryBytes());
        }
    }
}
