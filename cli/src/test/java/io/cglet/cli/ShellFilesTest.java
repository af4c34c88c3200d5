package io.cglet.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.cli.render.Terminal;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;

class ShellFilesTest {
    @Command(name = "odd", description = ".so it's C:\\odd")
    static final class Odd {
        @Option(names = "--range", paramLabel = "A:B", description = "In [0, 1]. Default: all.")
        String range = "";

        @Option(names = "--secret", hidden = true)
        boolean secret;
    }

    @Test
    void everyCommandIsInEveryFile(@TempDir Path share) throws IOException {
        ShellFiles.main(new String[] {share.toString()});
        String manual = Files.readString(share.resolve("man/man1/cglet.1"));
        String zsh = Files.readString(share.resolve("zsh/vendor-completions/_cglet"));
        String bash = Files.readString(share.resolve("bash-completion/completions/cglet"));

        assertThat(Main.commandLine(Terminal.ofProcess(), List.of())
                        .getSubcommands()
                        .keySet())
                .contains("daemon")
                .allSatisfy(name -> {
                    assertThat(manual).contains(".SS cglet " + name + "\n");
                    assertThat(zsh).contains("  '" + name + ":", "  " + name + ") _arguments");
                    assertThat(bash).contains("function _picocli_cglet_" + name + "()");
                });
    }

    @Test
    void textStaysTextInRoffAndZsh() {
        CommandSpec root =
                new CommandLine(new RootCommand()).addSubcommand(new Odd()).getCommandSpec();

        assertThat(ManualPage.of(root))
                .contains("\n\\&.so it\\(aqs C:\\eodd\n", "\\fB\\-\\-range\\fR \\fIA:B\\fR")
                .doesNotContain("secret");
        assertThat(ZshCompletion.of(root))
                .contains("'odd:.so it'\\''s C:\\odd'", "--range=[In \\[0, 1\\]]:A\\:B: '")
                .doesNotContain("secret");
    }

    @Test
    void bashOffersChoicesInLowerCase(@TempDir Path share) throws IOException {
        ShellFiles.main(new String[] {share.toString()});
        String script = "source \"$0\"; COMP_WORDS=(cglet get -o j) COMP_CWORD=3 COMP_LINE='cglet get -o j';"
                + " _complete_cglet; echo \"${COMPREPLY[@]}\"";
        Process bash = new ProcessBuilder(
                        "bash",
                        "-c",
                        script,
                        share.resolve("bash-completion/completions/cglet").toString())
                .redirectError(ProcessBuilder.Redirect.DISCARD)
                .start();

        assertThat(new String(bash.getInputStream().readAllBytes(), UTF_8)).isEqualToIgnoringWhitespace("json");
    }
}
