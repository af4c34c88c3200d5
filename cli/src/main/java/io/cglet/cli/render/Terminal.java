package io.cglet.cli.render;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedOutputStream;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;

/** Where a command reads and writes: results go to {@code out}, warnings and errors to {@code err}. */
public record Terminal(
        InputStream in, PrintStream out, PrintStream err, Map<String, String> environment, boolean interactive) {

    public enum Style {
        PLAIN(""),
        BOLD("1"),
        DIM("2"),
        RED("31"),
        GREEN("32"),
        YELLOW("33");

        private final String code;

        Style(String code) {
            this.code = code;
        }
    }

    /** This process's streams. Standard output is buffered, so a command that keeps running flushes it. */
    public static Terminal ofProcess() {
        return new Terminal(
                System.in,
                new PrintStream(new BufferedOutputStream(new FileOutputStream(FileDescriptor.out)), false, UTF_8),
                new PrintStream(new FileOutputStream(FileDescriptor.err), true, UTF_8),
                System.getenv(),
                isTerminal(1));
    }

    /** {@code System.console()} would also ask that standard input be a terminal. */
    private static boolean isTerminal(int descriptor) {
        try {
            String target = Files.readSymbolicLink(Path.of("/proc/self/fd/" + descriptor))
                    .toString();
            return target.startsWith("/dev/pts/") || target.startsWith("/dev/tty");
        } catch (IOException e) {
            return false;
        }
    }

    /** Colours text that is already {@linkplain Text#safe safe}, if standard output shows colour. */
    public String paint(Style style, String text) {
        return showsColour() && style != Style.PLAIN ? "\033[" + style.code + "m" + text + "\033[0m" : text;
    }

    public boolean showsColour() {
        return interactive
                && environment.getOrDefault("NO_COLOR", "").isEmpty()
                && !"dumb".equals(environment.get("TERM"));
    }

    /** Whether a command may take over the screen, and read keys. */
    public boolean isFullScreen() {
        return interactive && !environment.getOrDefault("TERM", "dumb").equals("dumb") && isTerminal(0);
    }

    public boolean hasKeyboard() {
        return interactive && isTerminal(0);
    }

    /** One whose results go to standard error too, for when standard output belongs to something else. */
    public Terminal withErrorsOnly() {
        return new Terminal(in, err, err, environment, false);
    }

    public void notice(String message) {
        err.println(Text.safe(message));
    }

    public void warn(String message) {
        notice("warning: " + message);
    }

    /** Keeps the line breaks of a message that spans lines. */
    public void error(String message) {
        ("error: " + message).lines().forEach(this::notice);
    }
}
