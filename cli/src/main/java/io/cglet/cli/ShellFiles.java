package io.cglet.cli;

import io.cglet.cli.render.Terminal;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import picocli.AutoComplete;
import picocli.CommandLine;

/** Writes the manual page and the completion scripts for the packages, from the model that parses the command line. */
final class ShellFiles {
    private static final Pattern CHOICES = Pattern.compile("(?<=_args=)\\(\".*\"\\)");

    private ShellFiles() {}

    /** Takes the folder that stands for {@code /usr/share}. */
    public static void main(String[] args) throws IOException {
        Path share = Path.of(args[0]);
        CommandLine cglet = Main.commandLine(Terminal.ofProcess(), List.of());
        write(share.resolve("man/man1/cglet.1"), ManualPage.of(cglet.getCommandSpec()));
        write(share.resolve("zsh/vendor-completions/_cglet"), ZshCompletion.of(cglet.getCommandSpec()));
        write(share.resolve("bash-completion/completions/cglet"), bashCompletion(cglet));
    }

    /** Picocli's script, to be sourced and not run, and with choices in the lower case that people type. */
    private static String bashCompletion(CommandLine cglet) {
        String script = AutoComplete.bash("cglet", cglet).replaceFirst("\\A#!.*\n", "");
        return CHOICES.matcher(script)
                .replaceAll(choices -> Matcher.quoteReplacement(choices.group().toLowerCase(Locale.ROOT)));
    }

    private static void write(Path file, String text) throws IOException {
        Files.createDirectories(file.getParent());
        Files.writeString(file, text);
    }
}
