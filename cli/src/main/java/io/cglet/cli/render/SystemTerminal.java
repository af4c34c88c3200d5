package io.cglet.cli.render;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import org.jline.terminal.TerminalBuilder;

/** Opens the process's terminal for a command that takes it over. */
public final class SystemTerminal {
    private SystemTerminal() {}

    /** The exec provider uses stty, so that no native library has to be unpacked. */
    public static org.jline.terminal.Terminal open(String remedy) throws IOException {
        try {
            return TerminalBuilder.builder()
                    .system(true)
                    .provider("exec")
                    .dumb(false)
                    .graphemeCluster(false)
                    .encoding(UTF_8)
                    .build();
        } catch (IllegalStateException e) {
            throw new IOException("cannot put the terminal in raw mode; install stty, or " + remedy, e);
        }
    }
}
