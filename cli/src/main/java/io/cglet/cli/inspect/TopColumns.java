package io.cglet.cli.inspect;

import io.cglet.cli.render.Terminal;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.ToDoubleFunction;

/** The columns of the live list that fit a width. The name takes what is left. */
record TopColumns(TopData data, SortKey sort, int width) {
    private static final int LEAST_NAME = 19;
    private static final int ROOMY = 130;
    private static final double ALARMING = 0.9;
    private static final double HIGH = 0.7;

    /** Below this a CPU sparkline would draw noise at full height. */
    private static final long LEAST_CPU_SCALE_MILLIS = 100;

    /**
     * One column.
     *
     * @param rank those of a lower rank are kept when room is short
     * @param share how near its figure is to trouble, from 0 to 1
     */
    record Column(
            String title,
            int width,
            int rank,
            Optional<SortKey> key,
            Function<Row, String> text,
            ToDoubleFunction<Row> share) {}

    List<Column> list() {
        int bar = width >= ROOMY ? 10 : 5;
        boolean roomy = width >= ROOMY;
        List<Column> all = List.of(
                figure("CPU", 5, 0, SortKey.CPU, row -> Cells.cpu(row.reading()), row -> 0),
                new Column("", bar, 5, Optional.empty(), row -> cpuBar(row, bar), this::cpuShare),
                new Column("CPU TREND", 12, 10, Optional.empty(), row -> cpuTrend(row, 12), row -> 0),
                new Column(
                        "REQ/LIM",
                        9,
                        2,
                        Optional.empty(),
                        row -> row.cpuRequest() + "/" + Cells.cpuLimit(row.reading()),
                        row -> 0),
                figure(
                        "THR",
                        4,
                        4,
                        SortKey.THROTTLED,
                        row -> Cells.throttled(row.reading()),
                        row -> HIGH * 4 * Cells.throttledShare(row.reading()).orElse(0)),
                figure("MEM", 6, 1, SortKey.MEMORY, row -> Cells.memory(row.reading()), row -> 0),
                new Column("", bar, 5, Optional.empty(), row -> memoryBar(row, bar), this::memoryShare),
                new Column("MEM TREND", 12, 11, Optional.empty(), row -> memoryTrend(row, 12), row -> 0),
                new Column("LIMIT", 6, 3, Optional.empty(), row -> Cells.memoryLimit(row.reading()), row -> 0),
                figure(
                        "IO/s",
                        6,
                        9,
                        SortKey.IO,
                        row -> row.reading().rates().isEmpty() ? Cells.NONE : Cells.size(row.ioBytesPerSecond()),
                        row -> 0),
                figure(
                        "PIDS",
                        4,
                        7,
                        SortKey.PIDS,
                        row -> Cells.tasks(row.reading()),
                        row -> (double) row.reading().tasks().orElse(0)
                                / (double) row.reading().pidsMax().orElse(Long.MAX_VALUE)),
                figure(
                        "PSI",
                        roomy ? 9 : 3,
                        6,
                        SortKey.PRESSURE,
                        row -> roomy ? Cells.pressure(row.reading()) : worstPressure(row),
                        row -> HIGH * row.worstPressure().orElse(0) / 25),
                figure(
                        "RST",
                        3,
                        8,
                        SortKey.RESTARTS,
                        Row::restartCount,
                        row -> row.restarts().orElse(0) > 0 ? HIGH : 0));
        List<Column> kept = new ArrayList<>();
        int room = width - 1 - LEAST_NAME;
        for (Column column : all.stream()
                .sorted(Comparator.comparingInt(it -> it.key().equals(Optional.of(sort)) ? -1 : it.rank()))
                .toList()) {
            // Sparklines come only once names have some room too.
            room -= column.width() + 1 + (column.title().equals("CPU TREND") ? 6 : 0);
            if (room >= 0) {
                kept.add(column);
            }
        }
        return all.stream().filter(kept::contains).toList();
    }

    private static Column figure(
            String title, int width, int rank, SortKey key, Function<Row, String> text, ToDoubleFunction<Row> share) {
        return new Column(title, width, rank, Optional.of(key), text, share);
    }

    private static String worstPressure(Row row) {
        return row.worstPressure().isPresent()
                ? Long.toString(Math.round(row.worstPressure().getAsDouble()))
                : Cells.NONE;
    }

    static Optional<Terminal.Style> styleOf(double share) {
        return share < HIGH
                ? Optional.empty()
                : Optional.of(share < ALARMING ? Terminal.Style.YELLOW : Terminal.Style.RED);
    }

    /** Of its limit, or without one, of the machine. */
    double cpuShare(Row row) {
        return (double) row.cpuMillis()
                / (double) Math.max(
                        1,
                        row.reading()
                                .cpuLimits()
                                .millis()
                                .orElse(data.host().machine().onlineCpus() * 1000L));
    }

    double memoryShare(Row row) {
        return (double) row.memoryBytes()
                / (double) Math.max(
                        1,
                        row.reading()
                                .memoryMax()
                                .orElse(data.host().machine().memory().value()));
    }

    String cpuBar(Row row, int columns) {
        return row.reading().rates().isEmpty() ? " ".repeat(columns) : Gauges.bar(cpuShare(row), columns);
    }

    String memoryBar(Row row, int columns) {
        return row.reading().workingSet().isEmpty() ? " ".repeat(columns) : Gauges.bar(memoryShare(row), columns);
    }

    String cpuTrend(Row row, int columns) {
        return Gauges.sparkline(
                data.past(row).stream().map(TopData.Point::cpuMillis).toList(),
                row.reading().cpuLimits().millis().orElse(LEAST_CPU_SCALE_MILLIS),
                columns);
    }

    /** Without a limit, a steady figure is drawn at half height. */
    String memoryTrend(Row row, int columns) {
        return Gauges.sparkline(
                data.past(row).stream().map(TopData.Point::memoryBytes).toList(),
                row.reading().memoryMax().orElse(2 * row.memoryBytes()),
                columns);
    }
}
