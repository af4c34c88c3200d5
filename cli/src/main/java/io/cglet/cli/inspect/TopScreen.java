package io.cglet.cli.inspect;

import io.cglet.agent.inspect.CgroupIdentity;
import io.cglet.agent.inspect.Host;
import io.cglet.agent.inspect.Reading;
import io.cglet.cli.render.Terminal.Style;
import io.cglet.cli.render.Text;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jline.utils.AttributedString;
import org.jline.utils.AttributedStringBuilder;
import org.jline.utils.AttributedStyle;

/** Draws the live view at one size. All text goes through {@link #styled}, which makes it safe. */
final class TopScreen {
    private static final int DETAIL_LINES = 4;
    private static final int LEAST_HEIGHT_FOR_DETAIL = 14;
    private static final String HELP = """
            Up, Down, j, k     Choose a row; PgUp, PgDn, Home and End go further
            Enter, Right       Open it: its containers or cgroups, and its processes
            Esc, Left          Go back
            e                  Explain it, with a diagnosis
            /                  Filter by name, kind or path; Esc clears the filter
            c m t i p s r n    Sort by CPU, memory, throttling, IO, pids, pressure,
                               restarts or name
            q, Ctrl-C          Quit

            CPU, REQ/LIM       Use, request and limit, in cores or thousandths (m)
            THR                The share of quota periods in which it was throttled
            MEM, LIMIT         The working set, and its limit
            Bars               Use against the limit or, without one, the machine
            PSI                The percentage of the last 10 s in which some task
                               waited for CPU/memory/IO; if narrow, the highest
            RST                Restarts
            """;

    private final TopState state;
    private final TopData data;
    private final TopColumns columns;
    private final int width;
    private final int height;
    private final boolean colour;

    TopScreen(TopState state, int width, int height, boolean colour) {
        this.state = state;
        this.data = state.data();
        this.columns = new TopColumns(data, state.sort(), width);
        this.width = width;
        this.height = height;
        this.colour = colour;
    }

    /** Exactly as many lines as the height, none wider than the width. */
    List<AttributedString> draw() {
        int maxLines = Math.max(0, height - 2);
        List<AttributedString> lines = new ArrayList<>(List.of(title()));
        lines.addAll(filled(
                switch (state.page()) {
                    case LIST, FILTER -> list(maxLines);
                    case HELP -> scrolled(HELP.lines().map(this::plain).toList(), maxLines);
                    case EXPLANATION -> scrolled(explanation(), maxLines);
                },
                maxLines));
        lines.add(styled(
                keys(), state.page() == TopState.Page.FILTER ? AttributedStyle.BOLD : AttributedStyle.DEFAULT.faint()));
        return filled(lines, height).stream()
                .map(line -> line.columnSubSequence(0, width))
                .toList();
    }

    private static List<AttributedString> filled(List<AttributedString> lines, int count) {
        return Stream.concat(lines.stream(), Stream.generate(() -> AttributedString.EMPTY))
                .limit(count)
                .toList();
    }

    private AttributedString title() {
        Host host = data.host();
        if (host.simulated()) {
            return styled(
                    "SIMULATED: planned values; no limit is enforced and nothing is measured", styleOf(Style.YELLOW));
        }
        boolean whole = data.start().path().isRoot();
        String figures = data.row(data.start())
                .map(Row::reading)
                .map(it -> {
                    String cpus = whole ? Integer.toString(host.machine().onlineCpus()) : Cells.cpuLimit(it);
                    String memory = whole ? Cells.size(host.machine().memory().value()) : Cells.memoryLimit(it);
                    return "  cpu " + Cells.outOf(Cells.cpu(it), cpus) + "  memory "
                            + Cells.outOf(Cells.memory(it), memory) + "  pids " + Cells.tasks(it) + "  pressure "
                            + Cells.pressure(it);
                })
                .orElse("  is gone");
        String name = whole ? host.machine().hostName() : data.start().fullName();
        return styled(Text.shortened(name, Math.max(8, width - figures.length())) + figures, AttributedStyle.BOLD);
    }

    private String keys() {
        return switch (state.page()) {
            case FILTER -> "filter: " + state.filter() + "_";
            case LIST ->
                (state.filter().isEmpty() ? "" : "[/" + state.filter() + "]  ") + "by " + state.sort()
                        + "  Enter open  " + (state.open().isPresent() ? "Esc back  " : "")
                        + "e explain  / filter  ? keys  q quit";
            case EXPLANATION, HELP -> "Up, Down scroll  Esc back  q quit";
        };
    }

    private List<AttributedString> explanation() {
        return data.explanation()
                .map(it -> new ExplanationText(it, width, false)
                        .diagnosesFirst().stream()
                                .map(line -> styled(line.text(), styleOf(line.style())))
                                .toList())
                .orElse(List.of(plain("Measuring...")));
    }

    private List<AttributedString> scrolled(List<AttributedString> lines, int maxLines) {
        return lines.subList(state.scrollWithin(lines.size() - maxLines), lines.size());
    }

    private List<AttributedString> list(int maxLines) {
        List<Row> rows = state.rows();
        boolean withDetail = height >= LEAST_HEIGHT_FOR_DETAIL;
        int forRows = maxLines - 1 - (withDetail ? DETAIL_LINES : 0);
        List<AttributedString> lines = new ArrayList<>();
        if (state.open().isEmpty()) {
            lines.addAll(filled(table(rows, forRows), Math.max(0, forRows + 1)));
            state.selected().filter(row -> withDetail).ifPresent(row -> lines.addAll(detail(row)));
            return lines;
        }
        CgroupIdentity open = state.open().get();
        lines.addAll(data.row(open).map(this::detail).orElse(List.of(plain(open.fullName() + " is gone"))));
        if (!data.listed().isEmpty()) {
            lines.add(AttributedString.EMPTY);
            int spare = maxLines - lines.size();
            int besideProcesses = spare - 3 - data.processes().size();
            lines.addAll(table(rows, Math.max(1, Math.max(spare / 2, besideProcesses))));
        }
        if (!data.processes().isEmpty()) {
            lines.add(AttributedString.EMPTY);
            lines.add(styled("     PID STATE THREADS    RSS COMMAND", AttributedStyle.BOLD));
            data.processes()
                    .forEach(it -> lines.add(plain(right(Integer.toString(it.pid()), 8)
                            + right(String.valueOf(it.state()), 6) + right(Long.toString(it.threads()), 8)
                            + right(Cells.size(it.resident().value()), 7) + " "
                            + Text.shortened(it.command(), Math.max(8, width - 30)))));
        }
        return lines;
    }

    /** The headings, and the page of rows that holds the cursor. */
    private List<AttributedString> table(List<Row> rows, int maxLines) {
        List<TopColumns.Column> shown = columns.list();
        int nameWidth = Math.max(
                1, width - 1 - shown.stream().mapToInt(it -> it.width() + 1).sum());
        int selected = state.selectedIndex(rows);
        int first = selected / Math.max(1, maxLines) * Math.max(1, maxLines);
        int end = Math.min(rows.size(), first + Math.max(0, maxLines));

        AttributedStringBuilder headings = new AttributedStringBuilder();
        String range = rows.size() > maxLines ? " " + (first + 1) + "-" + end + " of " + rows.size() : "";
        headings.append(styled(" " + left("NAME" + range, nameWidth), AttributedStyle.BOLD));
        for (TopColumns.Column column : shown) {
            boolean sorted = column.key().equals(Optional.of(state.sort()));
            AttributedStyle style = sorted ? AttributedStyle.BOLD.underline() : AttributedStyle.BOLD;
            headings.append(" ").append(styled(right(column.title(), column.width()), style));
        }
        List<AttributedString> lines = new ArrayList<>(List.of(headings.toAttributedString()));
        for (int i = first; i < end; i++) {
            Row row = rows.get(i);
            CgroupIdentity identity = row.identity();
            String name = state.open().isPresent() ? identity.name() : identity.fullName();
            AttributedStringBuilder line = new AttributedStringBuilder();
            line.append(styled(
                    (i == selected ? ">" : " ") + left(name, nameWidth),
                    i == selected ? AttributedStyle.INVERSE : AttributedStyle.DEFAULT));
            shown.forEach(it -> line.append(" ")
                    .append(styled(
                            right(it.text().apply(row), it.width()),
                            styleOf(TopColumns.styleOf(it.share().applyAsDouble(row))))));
            lines.add(line.toAttributedString());
        }
        if (rows.isEmpty()) {
            lines.add(plain(state.filter().isEmpty() ? " Nothing runs here." : " Nothing matches the filter."));
        }
        return lines;
    }

    /** All that a narrow list leaves out. */
    private List<AttributedString> detail(Row row) {
        Reading reading = row.reading();
        int trend = Math.max(0, Math.min(60, width - 55));
        long memoryRequest = row.demand().requests().memoryBytes();
        String cpu = Cells.cpu(reading) + "  request " + row.cpuRequest() + "  limit " + Cells.cpuLimit(reading);
        String memory =
                Cells.memory(reading) + "  request " + (memoryRequest == 0 ? Cells.NONE : Cells.size(memoryRequest))
                        + "  limit " + Cells.memoryLimit(reading);
        String title = "━━ " + row.identity().fullName() + " (" + Cells.kind(row.identity()) + ") ";
        return List.of(
                styled(title + "━".repeat(width), AttributedStyle.BOLD),
                gauge(" cpu    ", cpu, columns.cpuBar(row, 10), columns.cpuShare(row), columns.cpuTrend(row, trend)),
                gauge(
                        " memory ",
                        memory,
                        columns.memoryBar(row, 10),
                        columns.memoryShare(row),
                        columns.memoryTrend(row, trend)),
                plain(" IO r/w " + Cells.io(reading) + "  pids "
                        + Cells.outOf(Cells.tasks(reading), Cells.pidsLimit(reading)) + "  pressure "
                        + Cells.pressure(reading) + "  OOM kills " + reading.oomKills() + "  restarts "
                        + row.restartCount()));
    }

    private AttributedString gauge(String label, String figures, String bar, double share, String trend) {
        AttributedString coloured = styled(bar, styleOf(TopColumns.styleOf(share)));
        return AttributedString.join(plain(" "), plain(label + left(figures, 35)), coloured, plain(trend));
    }

    /** Counts in columns, of which some characters take two. */
    private static String left(String text, int columns) {
        String safe = Text.safe(text);
        int characters = columns;
        while (characters > 1 && new AttributedString(Text.shortened(safe, characters)).columnLength() > columns) {
            characters--;
        }
        String fitted = Text.shortened(safe, characters);
        return fitted + " ".repeat(Math.max(0, columns - new AttributedString(fitted).columnLength()));
    }

    private static String right(String text, int columns) {
        return " ".repeat(Math.max(0, columns - text.length())) + text;
    }

    private static AttributedStyle styleOf(Style style) {
        return switch (style) {
            case PLAIN -> AttributedStyle.DEFAULT;
            case BOLD -> AttributedStyle.BOLD;
            case DIM -> AttributedStyle.DEFAULT.faint();
            case RED -> AttributedStyle.DEFAULT.foreground(AttributedStyle.RED);
            case GREEN -> AttributedStyle.DEFAULT.foreground(AttributedStyle.GREEN);
            case YELLOW -> AttributedStyle.DEFAULT.foreground(AttributedStyle.YELLOW);
        };
    }

    private AttributedString plain(String text) {
        return styled(text, AttributedStyle.DEFAULT);
    }

    private AttributedString styled(String text, AttributedStyle style) {
        return new AttributedString(Text.safe(text), colour ? style : AttributedStyle.DEFAULT);
    }
}
