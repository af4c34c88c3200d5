package io.cglet.agent.model.api;

import io.cglet.cgroupfs.stats.Pressure;
import java.time.Duration;
import java.util.EnumSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Function;

/**
 * The annotations with which a pod asks cglet to adjust values to what it measures.
 *
 * @param autosize by resource, the bounds of its requests and limits
 */
public record AdjustmentAnnotations(
        Optional<StartupCpu> startupCpu,
        OptionalLong memoryCeilingBytes,
        Map<String, Bounds> autosize,
        Set<Pressure.Resource> protect,
        boolean reclaim) {
    public static final String STARTUP_CPU = "cglet/startup-cpu";
    public static final String MEMORY_CEILING = "cglet/memory-ceiling";
    public static final String AUTOSIZE = "cglet/autosize";
    public static final String PROTECT = "cglet/protect";
    public static final String RECLAIM = "cglet/reclaim";
    public static final List<String> KEYS = List.of(STARTUP_CPU, MEMORY_CEILING, AUTOSIZE, PROTECT, RECLAIM);
    public static final AdjustmentAnnotations NONE =
            new AdjustmentAnnotations(Optional.empty(), OptionalLong.empty(), Map.of(), Set.of(), false);

    private static final Duration USUAL_STARTUP = Duration.ofMinutes(2);
    private static final long LEAST_MEMORY_BYTES = 1 << 20;

    /** Far beyond any machine, and far below where sums of them overflow. */
    private static final long MOST = 1L << 50;

    public record StartupCpu(long millis, Duration longest) {}

    /** In millicores or bytes. */
    public record Bounds(long least, long most) {
        public long clamp(long amount) {
            return Math.max(least, Math.min(most, amount));
        }
    }

    public static AdjustmentAnnotations of(Pod pod) {
        return of(pod.metadata().annotations());
    }

    /** Throws {@link IllegalArgumentException} if one is invalid. Its message says what to write instead. */
    public static AdjustmentAnnotations of(Map<String, String> all) {
        if (KEYS.stream().noneMatch(all::containsKey)) {
            return NONE;
        }
        Function<String, Optional<String>> value =
                key -> Optional.ofNullable(all.get(key)).map(String::strip);
        return new AdjustmentAnnotations(
                value.apply(STARTUP_CPU).map(AdjustmentAnnotations::startupCpu),
                value.apply(MEMORY_CEILING).stream()
                        .mapToLong(text -> amount(ResourceRequirements.MEMORY, text))
                        .findFirst(),
                value.apply(AUTOSIZE).map(AdjustmentAnnotations::autosize).orElse(Map.of()),
                value.apply(PROTECT).map(AdjustmentAnnotations::protect).orElse(Set.of()),
                value.apply(RECLAIM).map(AdjustmentAnnotations::flag).orElse(false));
    }

    private static StartupCpu startupCpu(String text) {
        List<String> words = List.of(text.split("\\s+", -1));
        Map<String, String> rest = words.size() == 1
                ? Map.of()
                : AnnotationSyntax.pairs(words.subList(1, words.size()), List.of("for"), "\"2 for=5m\"");
        return new StartupCpu(
                amount(ResourceRequirements.CPU, words.get(0)),
                AnnotationSyntax.duration(rest, "for").orElse(USUAL_STARTUP));
    }

    private static Map<String, Bounds> autosize(String text) {
        String example = "\"cpu=100m..2 memory=64Mi..1Gi\"";
        Map<String, Bounds> bounds = new TreeMap<>();
        AnnotationSyntax.pairs(
                        AnnotationSyntax.words(text),
                        List.of(ResourceRequirements.CPU, ResourceRequirements.MEMORY),
                        example)
                .forEach((resource, range) -> {
                    String[] ends = range.split("\\.\\.", -1);
                    if (ends.length != 2 || amount(resource, ends[0]) > amount(resource, ends[1])) {
                        throw AnnotationSyntax.invalid(range, "a least and a most, as in " + example);
                    }
                    bounds.put(resource, new Bounds(amount(resource, ends[0]), amount(resource, ends[1])));
                });
        return bounds;
    }

    private static Set<Pressure.Resource> protect(String text) {
        Set<Pressure.Resource> resources = EnumSet.noneOf(Pressure.Resource.class);
        for (String word : text.split(",", -1)) {
            if (!word.strip().matches("cpu|io|memory")) {
                throw AnnotationSyntax.invalid(word.strip(), "cpu, io or memory; separate several with commas");
            }
            resources.add(Pressure.Resource.valueOf(word.strip().toUpperCase(Locale.ROOT)));
        }
        return resources;
    }

    private static boolean flag(String text) {
        if (!text.matches("true|false")) {
            throw AnnotationSyntax.invalid(text, "\"true\" or \"false\"");
        }
        return text.equals("true");
    }

    private static long amount(String resource, String text) {
        boolean cpu = resource.equals(ResourceRequirements.CPU);
        String expected =
                cpu ? "an amount of CPU, such as 2 or 500m" : "an amount of memory of at least 1Mi, such as 512Mi";
        long amount;
        try {
            amount = cpu ? Quantity.parse(text).millis() : Quantity.parse(text).value();
        } catch (IllegalArgumentException e) {
            throw AnnotationSyntax.invalid(text, expected);
        }
        if (amount < (cpu ? 1 : LEAST_MEMORY_BYTES) || amount > MOST) {
            throw AnnotationSyntax.invalid(text, expected);
        }
        return amount;
    }
}
