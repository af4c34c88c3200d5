package io.cglet.cli.inspect;

import io.cglet.cli.render.Terminal.Style;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.function.Function;
import java.util.function.ToDoubleFunction;

/** The columns of the live list that fit a width. The name takes what is left. */
record TopColumns(TopData data, SortKey sort, int width) {
    private static final int LEAST_NAME = 19;
    private static final int WIDE = 130;
    private static final double ALARMING = 0.9;
    private static final double HIGH = 0.7;

    /** Below this a CPU sparkline would draw noise at full height. */
    private static final long LEAST_CPU_SCALE_MILLIS = 100;

    /**
     * One column.
     *
     * @param rank those of a lower rank are kept on a narrow screen
     * @param share how near its figure is to trouble, from 0 to 1
     */
    record Column(
            String title,
            int width,
            int rank,
            Optional<SortKey> key,
            Function<Row, String> text,
            ToDoubleFunction<Row> share) {
        Column(String title, int width, int rank, Function<Row, String> text) {
            this(title, width, rank, Optional.empty(), text, row -> 0);
        }

        Column sortedBy(SortKey sortKey) {
            return new Column(title, width, rank, Optional.of(sortKey), text, share);
        }

        Column colouredBy(ToDoubleFunction<Row> nearness) {
            return new Column(title, width, rank, key, text, nearness);
        }
    }

    List<Column> list() {
        int bar = width >= WIDE ? 10 : 5;
        boolean wide = width >= WIDE;
        List<Column> all = List.of(
                new Column("CPU", 5, 0, row -> Cells.cpu(row.reading())).sortedBy(SortKey.CPU),
                new Column("", bar, 5, row -> cpuBar(row, bar)).colouredBy(this::cpuShare),
                new Column("CPU TREND", 12, 10, row -> cpuTrend(row, 12)),
                new Column("REQ/LIM", 9, 2, row -> row.cpuRequest() + "/" + Cells.cpuLimit(row.reading())),
                new Column("THR", 4, 4, row -> Cells.throttled(row.reading()))
                        .sortedBy(SortKey.THROTTLED)
                        .colouredBy(row ->
                                HIGH * 4 * Cells.throttledShare(row.reading()).orElse(0)),
                new Column("MEM", 6, 1, row -> Cells.memory(row.reading())).sortedBy(SortKey.MEMORY),
                new Column("", bar, 5, row -> memoryBar(row, bar)).colouredBy(this::memoryShare),
                new Column("MEM TREND", 12, 11, row -> memoryTrend(row, 12)),
                new Column("LIMIT", 6, 3, row -> Cells.memoryLimit(row.reading())),
                new Column("IO/s", 6, 9, TopColumns::io).sortedBy(SortKey.IO),
                new Column("PIDS", 4, 7, row -> Cells.tasks(row.reading()))
                        .sortedBy(SortKey.PIDS)
                        .colouredBy(TopColumns::pidsShare),
                new Column("PSI", wide ? 9 : 3, 6, row -> wide ? Cells.pressure(row.reading()) : worstPressure(row))
                        .sortedBy(SortKey.PRESSURE)
                        .colouredBy(row -> HIGH * row.worstPressure().orElse(0) / 25),
                new Column("RST", 3, 8, Row::restartCount)
                        .sortedBy(SortKey.RESTARTS)
                        .colouredBy(row -> row.restarts().orElse(0) > 0 ? HIGH : 0));
        List<Column> kept = new ArrayList<>();
        int spare = width - 1 - LEAST_NAME;
        for (Column column : all.stream()
                .sorted(Comparator.comparingInt(it -> it.key().equals(Optional.of(sort)) ? -1 : it.rank()))
                .toList()) {
            // Sparklines come only once names have some room too.
            spare -= column.width() + 1 + (column.title().equals("CPU TREND") ? 6 : 0);
            if (spare >= 0) {
                kept.add(column);
            }
        }
        return all.stream().filter(kept::contains).toList();
    }

    private static String io(Row row) {
        return row.reading().rates().isEmpty() ? Cells.NONE : Cells.size(row.ioBytesPerSecond());
    }

    private static double pidsShare(Row row) {
        return (double) row.reading().tasks().orElse(0)
                / (double) row.reading().pidsMax().orElse(Long.MAX_VALUE);
    }

    private static String worstPressure(Row row) {
        OptionalDouble worst = row.worstPressure();
        return worst.isPresent() ? Long.toString(Math.round(worst.getAsDouble())) : Cells.NONE;
    }

    static Style styleOf(double share) {
        return share < HIGH ? Style.PLAIN : share < ALARMING ? Style.YELLOW : Style.RED;
    }

    /** Of its limit, or without one, of the machine. */
    double cpuShare(Row row) {
        long ofMachine = data.host().machine().onlineCpus() * 1000L;
        long most = row.reading().cpuLimits().millis().orElse(ofMachine);
        return (double) row.cpuMillis() / (double) Math.max(1, most);
    }

    double memoryShare(Row row) {
        long ofMachine = data.host().machine().memory().value();
        long most = row.reading().memoryMax().orElse(ofMachine);
        return (double) row.memoryBytes() / (double) Math.max(1, most);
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
