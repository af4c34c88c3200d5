package io.cglet.cli.node;

import io.cglet.agent.app.BatchRun;
import io.cglet.agent.report.events.Subject;
import io.cglet.agent.runtime.ContainerId;
import io.cglet.cli.render.EscapingOutput;
import io.cglet.cli.render.Terminal;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintStream;

/** Prints the output of containers whole line by whole line, each under its container's name if there are several. */
final class ContainerOutput implements BatchRun.Output {
    /** A longer line is printed in parts, so that one without an end cannot fill the heap. */
    private static final int MAX_LINE_BYTES = 64 << 10;

    private final PrintStream out;
    private final OutputStream shown;

    ContainerOutput(Terminal terminal) {
        out = terminal.out();
        shown = terminal.interactive() ? new EscapingOutput(out) : out;
    }

    private synchronized void print(String prefix, ByteArrayOutputStream line) throws IOException {
        out.print(prefix);
        line.writeTo(shown);
        out.flush();
        line.reset();
    }

    @Override
    public OutputStream open(ContainerId run, boolean alone) {
        String prefix = alone ? "" : "[" + Subject.shortName(run.pod()) + "/" + run.container() + "] ";
        ByteArrayOutputStream line = new ByteArrayOutputStream();
        return new OutputStream() {
            @Override
            public void write(int value) throws IOException {
                line.write(value);
                if (value == '\n' || line.size() >= MAX_LINE_BYTES) {
                    print(prefix, line);
                }
            }

            @Override
            public void write(byte[] bytes, int offset, int length) throws IOException {
                for (int i = offset; i < offset + length; i++) {
                    write(bytes[i]);
                }
            }

            @Override
            public void close() throws IOException {
                if (line.size() > 0) {
                    write('\n');
                }
            }
        };
    }
}
