package io.cglet.cli.history;

import io.cglet.agent.base.Refusal;
import io.cglet.agent.report.events.Event;
import io.cglet.agent.report.history.History;
import io.cglet.agent.report.history.Sample;
import io.cglet.cli.client.Session;
import io.cglet.cli.client.Subcommand;
import io.cglet.cli.render.Output;
import io.cglet.cli.render.Table;
import io.cglet.cli.render.Terminal;
import io.cglet.cli.render.Text;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import java.time.format.DateTimeFormatter;
import java.util.Comparator;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.Objects;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code cglet history}. */
@Command(
        name = "history",
        description = {
            "Chart what a pod has used, with its OOM kills and restarts.",
            "It reads the state folder, so it works with no agent running and for a pod that is gone."
        },
        footer = {
            "  cglet history web                     its last hour",
            "  cglet history deploy/api --since 7d   a week of each replica",
            "  cglet history web --kill              the ten minutes before its last OOM kill",
            "  cglet history web -o wide             each sample as well"
        })
public final class HistoryCommand extends Subcommand {
    private static final Duration DEFAULT_SINCE = Duration.ofHours(1);
    private static final int KILLS_LISTED = 5;
    private static final int ROWS_BEFORE_KILL = 6;
    private static final DateTimeFormatter TIME =
            DateTimeFormatter.ofPattern("MM-dd HH:mm:ss").withZone(ZoneId.systemDefault());

    @Parameters(paramLabel = "NAME", description = "A pod, NAMESPACE/POD, or a workload such as deploy/api.")
    private String name = "";

    @Option(
            names = "--since",
            paramLabel = "DURATION",
            converter = AgeConverter.class,
            description = "How far back, up to 14d. Default: the last hour in which the pod was seen.")
    private @Nullable Duration since;

    @Option(
            names = "--kill",
            arity = "0..1",
            fallbackValue = "1",
            paramLabel = "N",
            description = "Show the minutes before the last OOM kill, or the Nth from last.")
    private @Nullable Integer kill;

    @Mixin
    private Selection selection = new Selection();

    @Mixin
    private Output output = new Output();

    public HistoryCommand(Session session) {
        super(session);
    }

    @Override
    public Integer call() throws IOException {
        if (kill != null && kill < 1) {
            throw Refusal.ofBadInput("--kill must be 1 or more; 1 is the latest OOM kill");
        }
        History history = Selection.open(session);
        List<History.Past> pasts = kill == null ? usage(history) : beforeKill(history, kill);
        if (output.isStructured()) {
            output.print(HistoryJson.usage(pasts), session.terminal().out());
            return 0;
        }
        LongSummaryStatistics times = timesOf(pasts);
        Timeline timeline =
                new Timeline(times.getMin(), times.getMax(), Math.max(20, columns() - UsageChart.MARGIN - 1));
        for (History.Past past : pasts) {
            if (!past.equals(pasts.get(0))) {
                session.terminal().out().println();
            }
            print(history, past, timeline);
        }
        return 0;
    }

    private int columns() {
        String columns = session.terminal().environment().getOrDefault("COLUMNS", "");
        return columns.matches("[0-9]{1,3}") ? Integer.parseInt(columns) : 80;
    }

    private List<History.Past> usage(History history) throws IOException {
        if (since != null) {
            return require(history, since);
        }
        List<History.Past> recent = read(history, Instant.now().minus(DEFAULT_SINCE));
        if (!recent.isEmpty()) {
            return recent;
        }
        long lastSeen = timesOf(require(history, History.LONGEST)).getMax();
        return read(history, Instant.ofEpochSecond(lastSeen).minus(DEFAULT_SINCE));
    }

    private List<History.Past> beforeKill(History history, int fromLast) throws IOException {
        List<Event> kills = require(history, Objects.requireNonNullElse(since, History.LONGEST)).stream()
                .flatMap(past -> past.kills().stream())
                .sorted(Comparator.comparing(event -> event.last().wall()))
                .toList();
        if (kills.size() < fromLast) {
            throw Refusal.of("\"" + name + "\" has " + (kills.isEmpty() ? "no OOM kill" : "only " + kills.size())
                    + " on record");
        }
        return selection.narrowed(history.before(kills.get(kills.size() - fromLast)));
    }

    private List<History.Past> read(History history, Instant from) throws IOException {
        return selection.narrowed(history.since(selection.choice(name), from));
    }

    private List<History.Past> require(History history, Duration age) throws IOException {
        Instant from = Instant.now().minus(age);
        List<History.Past> pasts = read(history, from);
        if (pasts.isEmpty()) {
            throw Refusal.of(selection.nothingFound(history, name, from));
        }
        return pasts;
    }

    private static LongSummaryStatistics timesOf(List<History.Past> pasts) {
        LongSummaryStatistics times = new LongSummaryStatistics();
        for (History.Past past : pasts) {
            past.samples()
                    .forEach(sample ->
                            LongStream.of(sample.start(), sample.end()).forEach(times));
            past.kills().forEach(event -> times.accept(event.last().wall().getEpochSecond()));
        }
        return times;
    }

    private void print(History history, History.Past past, Timeline timeline) throws IOException {
        Terminal terminal = session.terminal();
        String container = past.id().container();
        String title = past.id().pod() + (container.isEmpty() ? "" : ", container " + container);
        long kills = past.kills().stream().mapToLong(Event::count).sum();
        long restarts = past.samples().stream().mapToLong(Sample::restarts).sum();
        terminal.out()
                .println(terminal.paint(Terminal.Style.BOLD, Text.safe(title)) + ": " + Text.age(timeline.step())
                        + " a column; OOM kills: " + kills + ", restarts: " + restarts);
        new UsageChart(terminal, past, timeline).print();
        List<Sample> rows =
                output.isWide() ? past.samples() : last(past.samples(), kill == null ? 0 : ROWS_BEFORE_KILL);
        if (!rows.isEmpty()) {
            terminal.out().println();
            table(rows).print(terminal.out());
        }
        if (!past.kills().isEmpty()) {
            terminal.out().println();
            for (Event event : last(past.kills(), output.isWide() ? Integer.MAX_VALUE : KILLS_LISTED)) {
                terminal.out().println(TIME.format(event.last().wall()) + "  " + Text.safe(event.message()));
            }
            if (kill == null) {
                printMemoryBeforeKill(history, past);
            }
        }
    }

    private void printMemoryBeforeKill(History history, History.Past past) throws IOException {
        Event event = past.kills().get(past.kills().size() - 1);
        List<Sample> samples = history.before(event).stream()
                .filter(it -> it.id().equals(past.id()))
                .flatMap(it -> it.samples().stream())
                .filter(Sample::isMeasured)
                .toList();
        if (samples.size() > 1) {
            Sample first = samples.get(0);
            Sample whole = Sample.merged(samples);
            String line = UsageChart.sparkline(
                    new Timeline(first.start(), whole.end(), 30).columns(samples),
                    Sample::memoryBytes,
                    whole.memoryBytes());
            session.terminal()
                    .out()
                    .println("Memory in the "
                            + Text.age(Duration.ofSeconds(event.last().wall().getEpochSecond() - first.start()))
                            + " before: " + Text.bytes(first.memoryBytes()) + " " + line + " "
                            + Text.bytes(samples.get(samples.size() - 1).memoryBytes()) + " (see --kill)");
        }
    }

    private static <T> List<T> last(List<T> all, int most) {
        return all.subList(Math.max(0, all.size() - most), all.size());
    }

    private static Table table(List<Sample> samples) {
        Table table = new Table(List.of("TIME", "OVER", "MEMORY", "CPU", "THROTTLED", "RESTARTS"));
        for (Sample sample : samples) {
            boolean measured = sample.isMeasured();
            table.add(List.of(
                    TIME.format(Instant.ofEpochSecond(sample.end())),
                    Text.age(Duration.ofSeconds(sample.seconds())),
                    measured ? Text.bytes(sample.memoryBytes()) : "-",
                    measured ? sample.cpuMillis() + "m" : "-",
                    measured ? sample.throttledPercent() + "%" : "-",
                    Long.toString(sample.restarts())));
        }
        return table;
    }
}
