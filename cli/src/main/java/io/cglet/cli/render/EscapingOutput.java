package io.cglet.cli.render;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.OutputStream;

/** Passes UTF-8 on to a terminal with its control characters spelt out, but for line ends and tabs. */
public final class EscapingOutput extends OutputStream {
    /** The first byte of U+0080 to U+00BF, of which the lower half are controls too. */
    private static final int LATIN_LEAD = 0xC2;

    private final OutputStream terminal;
    private int held = -1;

    public EscapingOutput(OutputStream terminal) {
        this.terminal = terminal;
    }

    @Override
    public void write(int value) throws IOException {
        int b = value & 0xFF;
        int before = held;
        held = -1;
        if (before == LATIN_LEAD && b >= 0x80 && b <= 0x9F) {
            spell(b);
            return;
        }
        if (before == LATIN_LEAD) {
            terminal.write(before);
        } else if (before == '\r' && b != '\n') {
            spell(before);
        }
        if (b == LATIN_LEAD || b == '\r') {
            held = b;
        } else if ((b < ' ' && b != '\n' && b != '\t') || b == 0x7F) {
            spell(b);
        } else {
            terminal.write(b);
        }
    }

    @Override
    public void write(byte[] bytes, int offset, int length) throws IOException {
        for (int i = offset; i < offset + length; i++) {
            write(bytes[i]);
        }
    }

    private void spell(int control) throws IOException {
        terminal.write(Text.safe(Character.toString(control)).getBytes(UTF_8));
    }

    @Override
    public void flush() throws IOException {
        terminal.flush();
    }
}
