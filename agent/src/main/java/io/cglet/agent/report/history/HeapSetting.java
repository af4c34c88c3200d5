package io.cglet.agent.report.history;

import io.cglet.agent.model.api.Container;
import io.cglet.agent.model.api.EnvVar;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * How a garbage-collected program sizes its heap. Nothing else of its command line or environment is kept.
 *
 * @param option the one that decides, as it was written; empty for the default
 * @param amount bytes if the size is fixed, percent if it is a share
 */
public record HeapSetting(Kind kind, String option, long amount) {
    public enum Kind {
        JVM_FIXED,
        JVM_SHARE_OF_LIMIT,
        JVM_SHARE_OF_MACHINE,
        GO_FIXED,
        GO_UNBOUNDED
    }

    private static final long JVM_DEFAULT_PERCENT = 25;
    private static final String SIZE = "([0-9]{1,15})([kKmMgGtT]?)";
    private static final Pattern MAX_HEAP = Pattern.compile("(?:-Xmx|-XX:MaxHeapSize=)" + SIZE);
    private static final Pattern MAX_RAM = Pattern.compile("-XX:MaxRAM=" + SIZE);
    private static final Pattern PERCENTAGE = Pattern.compile("-XX:MaxRAMPercentage=([0-9]{1,3})(?:\\.[0-9]{0,9})?");
    private static final Pattern CONTAINER_SUPPORT = Pattern.compile("-XX:([+-])UseContainerSupport");
    private static final Pattern GO_SIZE = Pattern.compile("([0-9]{1,18})(?:([KMGT])iB|B)?");
    private static final Pattern TAKES_VALUE = Pattern.compile(
            "-cp|-classpath|-p|--(?:class-path|(?:upgrade-)?module-path|(?:add|limit|patch)-[a-z]+|enable-native-access)");

    /** Empty unless this is the {@code java} launcher. */
    static Optional<HeapSetting> ofJava(List<String> argv, Function<String, Optional<String>> variables) {
        if (argv.isEmpty() || !("/" + argv.get(0)).endsWith("/java")) {
            return Optional.empty();
        }
        // In the order in which the JVM reads them; the last of a kind wins.
        List<String> options = new ArrayList<>(words(variables.apply("JAVA_TOOL_OPTIONS")));
        options.addAll(words(variables.apply("JDK_JAVA_OPTIONS")));
        for (int i = 1; i < argv.size() && isLauncherArgument(argv, i); i++) {
            options.add(argv.get(i));
        }
        options.addAll(words(variables.apply("_JAVA_OPTIONS")));

        Optional<Matcher> percentage = last(PERCENTAGE, options);
        long percent = percentage.map(it -> Long.parseLong(it.group(1))).orElse(JVM_DEFAULT_PERCENT);
        return last(MAX_HEAP, options)
                .map(it -> new HeapSetting(Kind.JVM_FIXED, it.group(), bytes(it)))
                .or(() -> last(MAX_RAM, options)
                        .map(it -> new HeapSetting(Kind.JVM_FIXED, it.group(), (long) (bytes(it) / 100.0 * percent))))
                .or(() -> last(CONTAINER_SUPPORT, options)
                        .filter(it -> it.group(1).equals("-"))
                        .map(it -> new HeapSetting(Kind.JVM_SHARE_OF_MACHINE, it.group(), percent)))
                .or(() -> Optional.of(new HeapSetting(
                        Kind.JVM_SHARE_OF_LIMIT, percentage.map(Matcher::group).orElse(""), percent)));
    }

    /** What follows the main class or the jar is the program's own. */
    private static boolean isLauncherArgument(List<String> argv, int index) {
        String word = argv.get(index);
        return word.startsWith("-")
                || word.startsWith("@")
                || TAKES_VALUE.matcher(argv.get(index - 1)).matches();
    }

    static HeapSetting ofGo(Function<String, Optional<String>> variables) {
        return variables
                .apply("GOMEMLIMIT")
                .map(GO_SIZE::matcher)
                .filter(Matcher::matches)
                .map(it -> new HeapSetting(Kind.GO_FIXED, "GOMEMLIMIT=" + it.group(), bytes(it)))
                .orElse(new HeapSetting(Kind.GO_UNBOUNDED, "", 0));
    }

    /** For a container that dies too soon to be inspected. */
    static Optional<HeapSetting> ofSpec(Container spec) {
        return ofJava(
                Stream.concat(spec.command().stream(), spec.args().stream()).toList(),
                name -> spec.env().stream()
                        .filter(it -> it.name().equals(name))
                        .map(EnvVar::value)
                        .reduce((a, b) -> b));
    }

    private static List<String> words(Optional<String> text) {
        return text.map(it -> List.of(it.strip().split("\\s+", -1))).orElse(List.of());
    }

    private static Optional<Matcher> last(Pattern pattern, List<String> options) {
        return options.stream().map(pattern::matcher).filter(Matcher::matches).reduce((a, b) -> b);
    }

    private static long bytes(Matcher size) {
        String unit = Objects.requireNonNullElse(size.group(2), "").toUpperCase(Locale.ROOT);
        // The cast stops at the largest long.
        return (long)
                Math.scalb(Double.parseDouble(size.group(1)), unit.isEmpty() ? 0 : 10 * ("KMGT".indexOf(unit) + 1));
    }
}
