package io.cglet.cli.node;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.PrintStream;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/** Sets up the log of the agent and its libraries, and sends it through the printer, so that it never stalls the agent. */
final class AgentLog implements AutoCloseable {
    private static final String PROPERTY = "org.slf4j.simpleLogger.";

    /** Those of syslog, by the word that begins a line. Any other line is part of a stack trace. */
    private static final Map<String, Integer> PRIORITIES = Map.of("WARN", 4, "INFO", 6, "DEBUG", 7);

    private final PrintStream before = System.err;
    private final EventPrinter printer;

    /** Call it before the first logger is made. */
    AgentLog(int verbosity, EventPrinter printer) {
        this.printer = printer;
        String libraries = verbosity == 0 ? "warn" : verbosity < 3 ? "info" : "debug";
        System.setProperty(PROPERTY + "defaultLogLevel", libraries);
        System.setProperty(PROPERTY + "log.io.cglet", verbosity < 2 ? libraries : "debug");
        // Its debug messages have the content of calls, and with it Secrets.
        System.setProperty(PROPERTY + "log.io.grpc.netty", verbosity == 0 ? "warn" : "info");
        System.setErr(new PrintStream(before, true, UTF_8) {
            @Override
            public void println(@Nullable String line) {
                println((Object) line);
            }

            @Override
            public void println(@Nullable Object line) {
                String text = String.valueOf(line).replace("\t", "    ");
                printer.log(PRIORITIES.getOrDefault(text.split(" ", 2)[0], 3), text);
            }
        });
        Thread.setDefaultUncaughtExceptionHandler((thread, bug) ->
                LoggerFactory.getLogger(AgentLog.class).error("Internal error on {}", thread.getName(), bug));
    }

    @Override
    public void close() {
        System.setErr(before);
        printer.drain();
    }
}
