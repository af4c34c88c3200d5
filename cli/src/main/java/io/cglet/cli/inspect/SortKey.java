package io.cglet.cli.inspect;

import io.cglet.agent.inspect.CgroupIdentity;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.function.ToDoubleFunction;

/** The orders of {@code top}: the largest first, but for names. */
enum SortKey {
    CPU('c', Row::cpuMillis),
    MEMORY('m', Row::memoryBytes),
    THROTTLED('t', row -> Cells.throttledShare(row.reading()).orElse(-1)),
    IO('i', Row::ioBytesPerSecond),
    PIDS('p', row -> row.reading().tasks().orElse(-1)),
    PRESSURE('s', row -> row.worstPressure().orElse(-1)),
    RESTARTS('r', row -> row.restarts().orElse(-1)),
    NAME('n', row -> 0);

    private final char key;

    @SuppressWarnings("ImmutableEnumChecker") // each is a function without state
    private final ToDoubleFunction<Row> figure;

    SortKey(char key, ToDoubleFunction<Row> figure) {
        this.key = key;
        this.figure = figure;
    }

    static Optional<SortKey> onKey(int pressed) {
        return Arrays.stream(values()).filter(it -> it.key == pressed).findFirst();
    }

    List<Row> arrange(List<Row> rows, String filter) {
        return rows.stream()
                .filter(row -> row.matches(filter))
                .sorted(Comparator.comparingDouble(figure)
                        .reversed()
                        .thenComparing(row -> row.identity().kind() == CgroupIdentity.Kind.SANDBOX)
                        .thenComparing(row -> row.identity().fullName()))
                .toList();
    }

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}
