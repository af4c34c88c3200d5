package io.cglet.agent.model.api;

import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;

/** The values of the {@code cglet/} annotations. Each parser throws IllegalArgumentException with advice. */
public final class AnnotationSyntax {
    /** The kernel's PID_MAX_LIMIT. */
    private static final long MAX_PIDS = 4_194_304;

    /** The kernel takes this value and any above it for no limit at all. */
    private static final long UNLIMITED_IOPS = 0xffff_ffffL;

    private static final String IO_EXAMPLE = "\"/dev/vdb wbps=2Mi riops=100; /var/lib/db wiops=500\"";
    private static final String BACKOFF_EXAMPLE = "\"initial=1s max=30s reset=2m\"";

    private AnnotationSyntax() {}

    static long pids(String text) {
        long pids = text.matches("[0-9]{1,7}") ? Long.parseLong(text) : 0;
        if (pids < 1 || pids > MAX_PIDS) {
            throw invalid(text, "a whole number from 1 to " + MAX_PIDS + ", such as \"64\"");
        }
        return pids;
    }

    static int percent(String text) {
        int percent = text.matches("[0-9]{1,3}%") ? Integer.parseInt(text.substring(0, text.length() - 1)) : -1;
        if (percent < 0 || percent > 100) {
            throw invalid(text, "a whole percentage from 0% to 100%, such as \"50%\"");
        }
        return percent;
    }

    static PodAnnotations.OomKill oomKill(String text) {
        return switch (text) {
            case "process" -> PodAnnotations.OomKill.PROCESS;
            case "container" -> PodAnnotations.OomKill.CONTAINER;
            default -> throw invalid(text, "\"process\" or \"container\"");
        };
    }

    static PodAnnotations.BackOff backOff(String text) {
        Map<String, String> pairs = pairs(words(text), List.of("initial", "max", "reset"), BACKOFF_EXAMPLE);
        Optional<Duration> initial = duration(pairs, "initial");
        Optional<Duration> max = duration(pairs, "max");
        if (initial.isPresent() && max.isPresent() && initial.get().compareTo(max.get()) > 0) {
            throw new IllegalArgumentException("initial is longer than max; lower initial or raise max");
        }
        return new PodAnnotations.BackOff(initial, max, duration(pairs, "reset"));
    }

    static Optional<Duration> duration(Map<String, String> pairs, String key) {
        Optional<Duration> duration = Optional.ofNullable(pairs.get(key)).map(GoDuration::parse);
        if (duration.isPresent()
                && (duration.get().toMillis() < 1 || duration.get().compareTo(Duration.ofDays(365)) > 0)) {
            throw invalid(key + "=" + pairs.get(key), "a duration from 1ms to 8760h");
        }
        return duration;
    }

    public static List<PodAnnotations.IoRule> io(String text) {
        List<PodAnnotations.IoRule> rules = new ArrayList<>();
        for (String rule : text.split("[;\n]", -1)) {
            List<String> words = words(rule);
            if (words.isEmpty()) {
                continue;
            }
            String path = words.get(0);
            if (!path.startsWith("/") || path.indexOf('\0') >= 0) {
                throw invalid(path, "the absolute path of a device or folder, as in " + IO_EXAMPLE);
            }
            Map<String, String> pairs =
                    pairs(words.subList(1, words.size()), List.of("rbps", "wbps", "riops", "wiops"), IO_EXAMPLE);
            rules.add(new PodAnnotations.IoRule(
                    path,
                    rate(pairs, "rbps", Long.MAX_VALUE),
                    rate(pairs, "wbps", Long.MAX_VALUE),
                    rate(pairs, "riops", UNLIMITED_IOPS),
                    rate(pairs, "wiops", UNLIMITED_IOPS)));
        }
        if (rules.isEmpty()) {
            throw new IllegalArgumentException("names no device; write for example " + IO_EXAMPLE);
        }
        return List.copyOf(rules);
    }

    private static OptionalLong rate(Map<String, String> pairs, String key, long tooHigh) {
        String text = pairs.get(key);
        if (text == null) {
            return OptionalLong.empty();
        }
        // The kernel refuses 0 and 1.
        String expected = "a whole rate from 2 to " + (tooHigh - 1) + ", such as 500 or 2Mi";
        Quantity rate;
        try {
            rate = Quantity.parse(text);
        } catch (IllegalArgumentException e) {
            throw invalid(key + "=" + text, expected);
        }
        if (!rate.isWhole() || rate.value() < 2 || rate.value() >= tooHigh) {
            throw invalid(key + "=" + text, expected);
        }
        return OptionalLong.of(rate.value());
    }

    static List<String> words(String text) {
        return text.isBlank() ? List.of() : List.of(text.strip().split("\\s+"));
    }

    static Map<String, String> pairs(List<String> words, List<String> keys, String example) {
        String expected = "one of " + String.join("=, ", keys) + "=, as in " + example;
        if (words.isEmpty()) {
            throw new IllegalArgumentException("sets nothing; give at least " + expected);
        }
        Map<String, String> pairs = new HashMap<>();
        for (String word : words) {
            String[] pair = word.split("=", 2);
            if (pair.length < 2 || !keys.contains(pair[0])) {
                throw invalid(word, expected);
            }
            if (pairs.put(pair[0], pair[1]) != null) {
                throw new IllegalArgumentException(pair[0] + " is given twice; remove one");
            }
        }
        return pairs;
    }

    static IllegalArgumentException invalid(String text, String expected) {
        return new IllegalArgumentException("\"" + text + "\" is not " + expected);
    }
}
