package io.cglet.cli.inspect;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.inspect.CgroupIdentity;
import io.cglet.agent.inspect.Diagnosis;
import io.cglet.agent.inspect.Explanation;
import io.cglet.agent.inspect.Host;
import io.cglet.agent.inspect.MemoryBreakdown;
import io.cglet.agent.inspect.Rates;
import io.cglet.agent.inspect.Reading;
import io.cglet.agent.policy.resources.Amounts;
import io.cglet.cgroupfs.stats.CpuStats;
import io.cglet.cgroupfs.stats.MemoryStats;
import io.cglet.cgroupfs.stats.Pressure;
import java.time.Duration;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;

/** The views as JSON. CPU is in millicores and memory in bytes; what is unknown or unlimited is left out. */
final class ViewJson {
    private ViewJson() {}

    static ObjectNode document(Host host) {
        return JsonNodeFactory.instance
                .objectNode()
                .put("cgroup", host.cgroups().version().name().toLowerCase(Locale.ROOT))
                .put("simulated", host.simulated());
    }

    private static ObjectNode identify(ObjectNode json, CgroupIdentity identity) {
        json.put("path", identity.path().toString())
                .put("kind", identity.kind().toString())
                .put("manager", identity.manager().toString())
                .put("name", identity.fullName());
        identity.pod().ifPresent(pod -> {
            pod.key().ifPresent(key -> json.put("namespace", key.namespace()).put("pod", key.name()));
            json.put("podUid", pod.uid()).put("qosClass", pod.qos().toString());
        });
        identity.container().ifPresent(name -> json.put("container", name));
        identity.containerId().ifPresent(id -> json.put("containerId", id));
        return json;
    }

    static ObjectNode add(ArrayNode items, Reading reading) {
        ObjectNode item = identify(items.addObject(), reading.identity());
        ObjectNode cpu = cpu(item, reading.cpu(), reading.rates());
        reading.cpuLimits().millis().value().ifPresent(limit -> cpu.put("limit", limit));
        reading.cpuLimits().weight().ifPresent(weight -> cpu.put("weight", weight));
        ObjectNode memory = item.putObject("memory");
        reading.workingSet()
                .ifPresent(bytes -> memory.put("workingSet", bytes.value()).put("oomKills", reading.oomKills()));
        reading.memoryMax().value().ifPresent(limit -> memory.put("limit", limit));
        ObjectNode pids = item.putObject("pids");
        reading.tasks().ifPresent(tasks -> pids.put("current", tasks));
        reading.pidsMax().value().ifPresent(limit -> pids.put("limit", limit));
        pressure(item, reading.pressure());
        return item;
    }

    static void add(ArrayNode items, Row row) {
        ObjectNode item = add(items, row.reading());
        Amounts requests = row.demand().requests();
        if (requests.cpuMillis() > 0) {
            item.withObjectProperty("cpu").put("request", requests.cpuMillis());
        }
        if (requests.memoryBytes() > 0) {
            item.withObjectProperty("memory").put("request", requests.memoryBytes());
        }
        io(item, row.reading().rates());
        row.restarts().ifPresent(restarts -> item.put("restarts", restarts));
    }

    private static ObjectNode cpu(ObjectNode item, Optional<CpuStats> stats, Optional<Rates> rates) {
        ObjectNode cpu = item.putObject("cpu");
        rates.ifPresent(it -> {
            cpu.put("usage", it.cpuMillis());
            it.throttled().ifPresent(share -> cpu.put("throttledShare", share));
        });
        stats.ifPresent(it -> cpu.put("usageSeconds", seconds(it.usage()))
                .put("periods", it.periods())
                .put("throttledPeriods", it.throttledPeriods()));
        return cpu;
    }

    private static void io(ObjectNode item, Optional<Rates> rates) {
        rates.ifPresent(it -> item.putObject("io")
                .put("readBytesPerSecond", it.readBytesPerSecond())
                .put("writtenBytesPerSecond", it.writtenBytesPerSecond()));
    }

    private static void pressure(ObjectNode item, Map<Pressure.Resource, Pressure> pressures) {
        pressures.forEach((resource, pressure) -> {
            ObjectNode json = item.withObjectProperty("pressure")
                    .putObject(resource.name().toLowerCase(Locale.ROOT));
            stall(json.putObject("some"), pressure.some());
            stall(json.putObject("full"), pressure.full());
        });
    }

    private static void stall(ObjectNode json, Pressure.Stall stall) {
        json.put("avg10", stall.avg10())
                .put("avg60", stall.avg60())
                .put("avg300", stall.avg300())
                .put("totalSeconds", seconds(stall.total()));
    }

    private static double seconds(Duration duration) {
        return (double) duration.toMillis() / 1000;
    }

    static ObjectNode of(Explanation explanation, Host host) {
        ObjectNode json = document(host).put("name", explanation.subject().fullName());
        explanation.status().ifPresent(status -> json.put("status", status));
        explanation.origin().ifPresent(origin -> json.put("source", origin));
        ArrayNode cgroups = json.putArray("cgroups");
        explanation.sections().forEach(section -> section(cgroups.addObject(), section));
        ArrayNode diagnoses = json.putArray("diagnoses");
        for (Diagnosis diagnosis : explanation.diagnoses()) {
            ObjectNode item = diagnoses
                    .addObject()
                    .put("code", diagnosis.code().toString())
                    .put("severity", diagnosis.code().severity().toString())
                    .put("subject", diagnosis.subject())
                    .put("summary", diagnosis.summary());
            diagnosis.evidence().forEach(item.putArray("evidence")::add);
            item.put("remedy", diagnosis.remedy());
        }
        ArrayNode events = json.putArray("events");
        String node = host.machine().hostName().toLowerCase(Locale.ROOT);
        explanation.events().forEach(event -> events.add(event.toJson(node)));
        explanation.adjustments().forEach(json.putArray("adjustments")::add);
        explanation.caveats().forEach(json.putArray("caveats")::add);
        return json;
    }

    private static void section(ObjectNode json, Explanation.Section section) {
        identify(json, section.identity()).put("exists", section.exists());
        if (!section.exists()) {
            json.remove("path");
        }
        section.image().ifPresent(image -> json.put("image", image));
        section.restarts().ifPresent(restarts -> json.put("restarts", restarts));
        section.devices()
                .forEach(it -> json.withArrayProperty("devices")
                        .addObject()
                        .put("resource", it.resource())
                        .put("id", it.id())
                        .put("health", it.health().toString()));
        ArrayNode settings = json.putArray("settings");
        for (Explanation.Value value : section.values()) {
            ObjectNode item = settings.addObject().put("setting", value.label()).put("file", value.file());
            value.field().ifPresent(text -> item.put("field", text));
            value.formula().ifPresent(text -> item.put("formula", text));
            value.planned().ifPresent(text -> item.put("planned", text));
            value.written().ifPresent(text -> item.put("written", text));
            item.put("differs", value.differs());
            value.effective().ifPresent(text -> item.put("effective", text));
            value.boundBy()
                    .ifPresent(ancestor -> item.put("boundBy", ancestor.path().toString()));
        }
        section.stats().ifPresent(stats -> {
            cpu(json, stats.cpu(), section.rates());
            stats.memory().ifPresent(memory -> memory(json.putObject("memory"), memory));
            stats.pids()
                    .ifPresent(pids -> json.putObject("pids")
                            .put("current", pids.current())
                            .put("refused", pids.refusals()));
            io(json, section.rates());
            pressure(json, stats.pressure());
        });
        ArrayNode processes = json.putArray("processes");
        section.processes()
                .forEach(it -> processes
                        .addObject()
                        .put("pid", it.pid())
                        .put("state", String.valueOf(it.state()))
                        .put("threads", it.threads())
                        .put("resident", it.resident().value())
                        .put("command", it.command()));
    }

    private static void memory(ObjectNode json, MemoryStats memory) {
        MemoryBreakdown parts = MemoryBreakdown.of(memory);
        json.put("workingSet", memory.workingSet().value())
                .put("usage", memory.usage().value())
                .put("heap", parts.heap())
                .put("tmpfs", parts.tmpfs())
                .put("kernel", parts.kernel())
                .put("cache", parts.cache())
                .put("swap", memory.swap().value())
                .put("oomKills", memory.events().oomKills());
        memory.peak().ifPresent(peak -> json.put("peak", peak.value()));
    }
}
