package io.cglet.cli.history;

import io.cglet.agent.policy.resources.Amounts;
import io.cglet.agent.report.history.History;
import io.cglet.agent.report.history.Sample;
import io.cglet.agent.report.history.Series;
import io.cglet.cli.render.Terminal;
import io.cglet.cli.render.Text;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import java.time.format.DateTimeFormatter;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.function.LongFunction;
import java.util.function.ToLongFunction;

/** One container's memory and CPU over time, with its kills and restarts below. */
final class UsageChart {
    static final int MARGIN = 10;

    private static final String BLOCKS = " ▁▂▃▄▅▆▇█";
    private static final int EIGHTHS = 8;
    private static final int MEMORY_ROWS = 6;
    private static final int CPU_ROWS = 4;

    /** A limit further above the peak than this would flatten the chart, and is left off it. */
    private static final int LIMIT_IN_VIEW = 4;

    private final Terminal terminal;
    private final History.Past past;
    private final Timeline timeline;
    private final List<Optional<Sample>> columns;

    UsageChart(Terminal terminal, History.Past past, Timeline timeline) {
        this.terminal = terminal;
        this.past = past;
        this.timeline = timeline;
        this.columns = timeline.columns(past.samples());
    }

    void print() {
        List<Sample> measured =
                past.samples().stream().filter(Sample::isMeasured).toList();
        if (measured.isEmpty()) {
            terminal.out().println("It never ran long enough to be measured.");
        } else {
            Sample whole = Sample.merged(measured);

            heading("Memory", "peak " + Text.bytes(whole.memoryBytes()), Amounts::memoryBytes, Text::bytes);
            bars(MEMORY_ROWS, Sample::memoryBytes, it -> it.series().limits().memoryBytes(), Text::bytes);
            String cpu = "mean " + whole.cpuMillis() + "m, peak " + whole.peakCpuMillis() + "m";
            heading("CPU", cpu, Amounts::cpuMillis, Text::millicores);
            bars(CPU_ROWS, Sample::cpuMillis, it -> it.series().limits().cpuMillis(), Text::millicores);
            if (whole.throttledPeriods() > 0) {
                String line = sparkline(columns, Sample::throttledPercent, 100);
                row("throttled", terminal.paint(Terminal.Style.YELLOW, line));
            }
        }
        marks();
        axis();
    }

    private void heading(String name, String use, ToLongFunction<Amounts> resource, LongFunction<String> format) {
        Series now = past.latest().orElseThrow();
        long request = resource.applyAsLong(now.requests());
        long limit = resource.applyAsLong(now.limits());
        terminal.out()
                .println(terminal.paint(Terminal.Style.BOLD, name) + "  " + use + ", request "
                        + (request > 0 ? format.apply(request) : "none") + ", limit "
                        + (limit > 0 ? format.apply(limit) : "none"));
    }

    private void bars(
            int rows, ToLongFunction<Sample> figure, ToLongFunction<Sample> limit, LongFunction<String> format) {
        List<Sample> shown = columns.stream().flatMap(Optional::stream).toList();
        long peak = shown.stream().mapToLong(figure).max().orElse(0);
        long top = shown.stream()
                .mapToLong(limit)
                .filter(it -> it <= LIMIT_IN_VIEW * peak)
                .reduce(Math.max(1, peak), Math::max);
        for (int row = rows - 1; row >= 0; row--) {
            StringBuilder line = new StringBuilder();
            for (Optional<Sample> column : columns) {
                int filled = column.map(it -> eighths(figure.applyAsLong(it), top, rows))
                                .orElse(0)
                        - row * EIGHTHS;
                long bound = column.map(limit::applyAsLong).orElse(0L);
                boolean atLimit = bound > 0 && bound <= top && (eighths(bound, top, rows) - 1) / EIGHTHS == row;
                line.append(filled <= 0 && atLimit ? '╌' : BLOCKS.charAt(Math.max(0, Math.min(EIGHTHS, filled))));
            }
            row(row == rows - 1 ? format.apply(top) : row == 0 ? "0" : "", line.toString());
        }
    }

    /** At least one, so that a container that idles can be told from one that does not run. */
    private static int eighths(long value, long top, int rows) {
        return (int) Math.max(1, Math.round((double) value / top * rows * EIGHTHS));
    }

    static String sparkline(List<Optional<Sample>> columns, ToLongFunction<Sample> figure, long top) {
        StringBuilder line = new StringBuilder();
        for (Optional<Sample> column : columns) {
            long value = column.map(figure::applyAsLong).orElse(0L);
            line.append(value == 0 ? ' ' : BLOCKS.charAt(Math.min(EIGHTHS, eighths(value, top, 1))));
        }
        return line.toString();
    }

    private void marks() {
        List<Long> kills = past.kills().stream()
                .map(kill -> kill.last().wall().getEpochSecond())
                .toList();
        List<Long> restarts = past.samples().stream()
                .filter(it -> it.restarts() > 0)
                .map(it -> it.isMeasured() ? it.start() : it.end())
                .toList();
        mark("OOM kill", 'K', Terminal.Style.RED, kills);
        mark("restart", 'R', Terminal.Style.YELLOW, restarts);
    }

    private void mark(String label, char sign, Terminal.Style style, List<Long> seconds) {
        if (!seconds.isEmpty()) {
            StringBuilder line = new StringBuilder(" ".repeat(timeline.width()));
            seconds.forEach(second -> line.setCharAt(timeline.columnOf(second), sign));
            row(label, terminal.paint(style, line.toString().stripTrailing()));
        }
    }

    private void axis() {
        Instant first = timeline.timeAt(0);
        Instant last = timeline.timeAt(timeline.width());
        boolean today = first.isAfter(Instant.now().minus(Duration.ofHours(20)));
        String time = Duration.between(first, last).toMinutes() < 20 ? "HH:mm:ss" : "HH:mm";
        DateTimeFormatter format = DateTimeFormatter.ofPattern((today ? "" : "MM-dd ") + time, Locale.ROOT)
                .withZone(ZoneId.systemDefault());
        int tickSpacing = format.format(first).length() + 6;
        StringBuilder ticks = new StringBuilder("─".repeat(timeline.width()));
        StringBuilder labels = new StringBuilder();
        for (int column = 0; column == 0 || column + tickSpacing - 6 <= timeline.width(); column += tickSpacing) {
            ticks.setCharAt(column, '┬');
            labels.append(" ".repeat(column - labels.length())).append(format.format(timeline.timeAt(column)));
        }
        terminal.out().println(" ".repeat(MARGIN) + "└" + ticks);
        terminal.out().println(" ".repeat(MARGIN + 1) + labels);
    }

    private void row(String label, String cells) {
        terminal.out()
                .println((" ".repeat(Math.max(0, MARGIN - 1 - label.length())) + label + " │" + cells).stripTrailing());
    }
}
