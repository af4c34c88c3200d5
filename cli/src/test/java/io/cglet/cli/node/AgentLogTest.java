package io.cglet.cli.node;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.agent.report.events.EventLog;
import io.cglet.cli.render.Terminal;
import io.cglet.testing.ManualClock;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.PrintStream;
import java.util.Map;
import org.junit.jupiter.api.Test;

class AgentLogTest {
    @Test
    void aBugGetsItsWholeStackTraceOnceAndNoTextForgesALine() {
        ByteArrayOutputStream err = new ByteArrayOutputStream();
        Terminal terminal = new Terminal(
                InputStream.nullInputStream(),
                new PrintStream(OutputStream.nullOutputStream(), true, UTF_8),
                new PrintStream(err, true, UTF_8),
                Map.of(),
                false);
        EventLog events = new EventLog(new ManualClock(), "node", event -> {});
        RuntimeException bug = new IllegalStateException("one\n<0>two", new ArithmeticException("the cause"));

        AgentLog log = new AgentLog(0, new EventPrinter(terminal, true));
        try (log) {
            events.failure(events.node(), "", bug);
            events.failure(events.node(), "", bug);
            events.failure(events.node(), "", new IOException("no space left"));
        }

        assertThat(err.toString(UTF_8).lines())
                .allMatch(line -> line.startsWith("<3>"))
                .anyMatch(line -> line.contains("at io.cglet.cli.node.AgentLogTest"))
                .anyMatch(line -> line.contains("the cause"))
                .noneMatch(line -> line.contains("no space left"))
                .filteredOn(line -> line.contains("Internal error"))
                .hasSize(1);
    }
}
