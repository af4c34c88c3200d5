package io.cglet.cli.node;

import io.cglet.agent.report.events.Event;
import io.cglet.cli.render.Terminal;
import io.cglet.cli.render.Text;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import java.time.format.DateTimeFormatter;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;

/** Prints events and log lines as they happen. A terminal or a pipe that stalls loses lines; it never stalls the agent. */
final class EventPrinter implements Consumer<Event> {
    private static final int BACKLOG = 4096;

    /** These say something new each time, however alike they read. */
    private static final Set<String> MILESTONES = Set.of(
            "Started",
            "Exited",
            "Killing",
            "BackOff",
            "OOMKilled",
            "Resized",
            "DriftRepaired",
            "Reloaded",
            "InvalidManifest");

    private static final DateTimeFormatter TIME =
            DateTimeFormatter.ofPattern("HH:mm:ss").withZone(ZoneId.systemDefault());

    private final Terminal terminal;
    private final boolean journal;
    private final BlockingQueue<Runnable> backlog = new ArrayBlockingQueue<>(BACKLOG);
    private final AtomicLong dropped = new AtomicLong();

    /** The journal stamps each line itself, and takes its level from a prefix. */
    EventPrinter(Terminal terminal, boolean journal) {
        this.terminal = terminal;
        this.journal = journal;
    }

    @Override
    public void accept(Event event) {
        // A probe that fails every second is shown the 1st, 2nd, 4th, 8th time and so on.
        if (MILESTONES.contains(event.reason()) || Integer.bitCount(event.count()) == 1) {
            offer(() -> print(event));
        }
    }

    void log(int syslogPriority, String line) {
        offer(() -> terminal.notice((journal ? "<" + syslogPriority + ">" : "") + line));
    }

    private void offer(Runnable printing) {
        if (!backlog.offer(printing)) {
            dropped.incrementAndGet();
        }
    }

    /** Ends a wait for events. A full backlog has ended it already. */
    void wake() {
        var unused = backlog.offer(() -> {});
    }

    /** Waits up to {@code timeout} for an event, then prints all that there are. */
    void print(Duration timeout) throws InterruptedException {
        Optional.ofNullable(backlog.poll(timeout.toMillis(), TimeUnit.MILLISECONDS))
                .ifPresent(Runnable::run);
        drain();
    }

    void drain() {
        for (Runnable next = backlog.poll(); next != null; next = backlog.poll()) {
            next.run();
        }
        long lost = dropped.getAndSet(0);
        if (lost > 0) {
            terminal.warn(lost + " events or log lines were not printed; see 'cglet events'");
        }
        terminal.out().flush();
    }

    private void print(Event event) {
        boolean repeat = event.count() > 1 && !MILESTONES.contains(event.reason());
        String message = event.message() + (repeat ? " (x" + event.count() + ")" : "");
        if (event.subject().isNode()
                && !journal
                && (event.warning() || event.reason().equals("KindSkipped"))) {
            terminal.out().flush();
            terminal.notice((event.warning() ? "warning: " + event.reason() + ": " : "") + message);
        } else {
            line(event.last().wall(), event.subject().toString(), event.warning(), event.reason(), message);
        }
    }

    void line(Instant at, String subject, boolean warning, String reason, String message) {
        if (journal) {
            terminal.out().println((warning ? "<4>" : "<6>") + Text.safe(subject + " " + reason + ": " + message));
            return;
        }
        terminal.out()
                .println(terminal.paint(Terminal.Style.DIM, TIME.format(at)) + "  " + padded(Text.safe(subject), 18)
                        + terminal.paint(warning ? Terminal.Style.YELLOW : Terminal.Style.GREEN, padded(reason, 11))
                        + Text.safe(message));
    }

    private static String padded(String text, int width) {
        return text + " ".repeat(Math.max(0, width - text.length()) + 2);
    }
}
