package io.cglet.agent.model.manifest;

import com.fasterxml.jackson.databind.JsonNode;
import io.cglet.agent.base.Json;
import io.cglet.agent.model.api.ConfigMap;
import io.cglet.agent.model.api.CronJobSpec;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.Policy;
import io.cglet.agent.model.api.Secret;
import io.cglet.agent.model.api.Workload;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.LongBinaryOperator;
import java.util.stream.IntStream;

/**
 * How much of the node's limits some input takes. The limits bound the agent's heap, so that it can always start again
 * with what it has accepted. They are for all files and applied objects together.
 */
public final class Footprint {
    /** The remedy for any {@link #excessOver excess}. */
    public static final String FIX = "make this smaller, or remove something else";

    private static final int MI = 1 << 20;

    private enum Measure {
        SOURCES(5_000, "manifest files and applied objects"),
        PODS(2_000, "pods, replicas included"),
        CONTAINERS(4_000, "containers, replicas included"),
        OBJECTS(5_000, "ConfigMaps, Secrets and policies"),
        VALUES(500_000, "keys and values, replicas included"),
        POD_BYTES(6 * MI, "bytes of text in pods, replicas included"),
        DATA_BYTES(24 * MI, "bytes of text in ConfigMaps, Secrets and policies"),
        /** An estimate, in which replicas share their template. It has no limit of its own. */
        HEAP_BYTES(Long.MAX_VALUE, "");

        final long limit;
        final String unit;

        Measure(long limit, String unit) {
            this.limit = limit;
            this.unit = unit;
        }
    }

    private static final List<Measure> MEASURES = List.of(Measure.values());
    private static final int HEAP_BYTES_PER_POD = 4096;
    private static final int HEAP_BYTES_PER_CONTAINER = 2048;
    private static final int HEAP_BYTES_PER_VALUE = 96;

    public static final Footprint NONE = new Footprint(new long[MEASURES.size()]);

    /** Of a file or an applied object, whatever it holds. */
    public static final Footprint ONE_SOURCE = NONE.plus(Measure.SOURCES, 1);

    private final long[] amounts;

    private Footprint(long[] amounts) {
        this.amounts = amounts;
    }

    /** Makes no replicas, so it is quick however many there are. */
    public static Footprint of(Manifests manifests) {
        return manifests.workloads().stream()
                .map(Footprint::ofWorkload)
                .reduce(ofObjects(manifests.configMaps(), manifests.secrets(), manifests.policies()), Footprint::plus);
    }

    private static Footprint ofWorkload(Workload workload) {
        Size size = new Size();
        size.add(workload.definition());
        long pods = workload.replicas();
        if (workload.kind() == Workload.Kind.CRON_JOB) {
            CronJobSpec cron = workload.cronJobSpec();
            pods = Math.max(1, pods) * (1L + cron.successfulHistory() + cron.failedHistory());
        }
        return ofPods(workload.template(), pods)
                .plus(Measure.DATA_BYTES, size.bytes)
                .plus(Measure.HEAP_BYTES, size.heapBytes());
    }

    private static Footprint ofPods(Pod template, long replicas) {
        Size size = new Size();
        size.add(template.document().path("spec"));
        size.add(template.metadata().labels());
        size.add(template.metadata().annotations());
        long containers = replicas * template.spec().allContainers().size();
        return NONE.plus(Measure.PODS, replicas)
                .plus(Measure.CONTAINERS, containers)
                .plus(Measure.VALUES, replicas * size.values)
                .plus(Measure.POD_BYTES, replicas * size.bytes)
                .plus(Measure.HEAP_BYTES, replicas * HEAP_BYTES_PER_POD + containers * HEAP_BYTES_PER_CONTAINER)
                .plus(Measure.HEAP_BYTES, size.heapBytes());
    }

    private static Footprint ofObjects(List<ConfigMap> configMaps, List<Secret> secrets, List<Policy> policies) {
        Size size = new Size();
        for (ConfigMap it : configMaps) {
            List.of(
                            it.data(),
                            it.binaryData(),
                            it.metadata().labels(),
                            it.metadata().annotations())
                    .forEach(size::add);
        }
        secrets.forEach(it -> List.of(it.data(), it.binary()).forEach(size::add));
        policies.forEach(it -> size.add(Json.MAPPER.<JsonNode>valueToTree(it)));
        return NONE.plus(Measure.OBJECTS, (long) configMaps.size() + secrets.size() + policies.size())
                .plus(Measure.VALUES, size.values)
                .plus(Measure.DATA_BYTES, size.bytes)
                .plus(Measure.HEAP_BYTES, size.heapBytes());
    }

    private static final class Size {
        long values;
        long bytes;

        void add(JsonNode json) {
            add(json.isTextual() ? json.textValue() : "");
            json.fieldNames().forEachRemaining(this::add);
            json.forEach(this::add);
        }

        void add(Map<String, String> entries) {
            entries.forEach((key, value) -> {
                add(key);
                add(value);
            });
        }

        /** One character beyond Latin-1 makes Java hold the whole text in UTF-16. */
        void add(String text) {
            values++;
            bytes += text.chars().allMatch(unit -> unit <= 0xff) ? text.length() : 2L * text.length();
        }

        long heapBytes() {
            return bytes + values * HEAP_BYTES_PER_VALUE;
        }
    }

    private long get(Measure measure) {
        return amounts[MEASURES.indexOf(measure)];
    }

    private Footprint plus(Measure measure, long amount) {
        long[] sums = amounts.clone();
        sums[MEASURES.indexOf(measure)] += amount;
        return new Footprint(sums);
    }

    public Footprint plus(Footprint other) {
        return combine(other, Long::sum);
    }

    public Footprint minus(Footprint other) {
        return combine(other, (mine, theirs) -> mine - theirs);
    }

    private Footprint combine(Footprint other, LongBinaryOperator how) {
        return new Footprint(IntStream.range(0, amounts.length)
                .mapToLong(i -> how.applyAsLong(amounts[i], other.amounts[i]))
                .toArray());
    }

    public long estimatedHeapBytes() {
        return get(Measure.HEAP_BYTES);
    }

    /** Why a node's total may not become this. One that is past a limit already may stay there, or shrink. */
    public Optional<String> excessOver(Footprint before) {
        return MEASURES.stream()
                .filter(measure -> get(measure) > Math.max(measure.limit, before.get(measure)))
                .findFirst()
                .map(measure -> "the node would have " + get(measure) + " " + measure.unit + ", and its limit is "
                        + (measure.limit % MI == 0 ? measure.limit / MI + " MiB" : measure.limit));
    }
}
