package io.cglet.cli.metrics;

import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * An answer in Prometheus's text format.
 *
 * @param types by the metric's name
 */
record Scrape(Map<Series, Double> samples, Map<String, String> types) {
    private static final Pattern SAMPLE = Pattern.compile("(\\w+)(?:\\{(.*)})? (\\S+)(?: \\d+)?");
    private static final Pattern LABEL = Pattern.compile("(\\w+)=\"((?:[^\"\\\\]|\\\\.)*+)\"");

    /** As in Prometheus, an empty label is no label. */
    record Series(String name, Map<String, String> labels) {
        String label(String label) {
            return labels.getOrDefault(label, "");
        }
    }

    static Scrape parse(String text) {
        Scrape scrape = new Scrape(new HashMap<>(), new HashMap<>());
        text.lines().forEach(scrape::add);
        return scrape;
    }

    private void add(String line) {
        Matcher sample = SAMPLE.matcher(line);
        if (line.startsWith("# TYPE ")) {
            String[] words = line.split(" ", -1);
            types.put(words[2], words[3]);
        } else if (sample.matches()) {
            Map<String, String> labels = new TreeMap<>();
            LABEL.matcher(sample.group(2) == null ? "" : sample.group(2))
                    .results()
                    .filter(label -> !label.group(2).isEmpty())
                    .forEach(label -> labels.put(label.group(1), label.group(2)));
            samples.put(
                    new Series(sample.group(1), labels),
                    Double.valueOf(sample.group(3).replace("Inf", "Infinity")));
        } else if (!line.startsWith("#")) {
            throw new AssertionError("not a sample: " + line);
        }
    }

    Set<String> names() {
        Set<String> names = new TreeSet<>();
        samples.keySet().forEach(series -> names.add(series.name()));
        return names;
    }
}
