package io.cglet.cli;

import static java.util.stream.Collectors.joining;

import java.time.LocalDate;
import java.time.ZoneOffset;
import java.util.Arrays;
import java.util.List;
import picocli.CommandLine.Help;
import picocli.CommandLine.Model.ArgSpec;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;

/** cglet(1) in roff. Picocli's own generator writes AsciiDoc, whose conversion would bring Ruby into the build. */
final class ManualPage {
    private static final String CLOSING = """
            .SH ENVIRONMENT
            .TP
            .B CGLET_STATE_DIR
            The state folder, unless \\fB\\-\\-state\\-dir\\fR names one.
            .TP
            .B JAVA_HOME
            The JVM to use, Java 17 or later. Default: java on the PATH.
            .TP
            .B CGLET_JAVA_OPTS
            More options for the JVM.
            .TP
            .B NO_COLOR
            Turns colour off.
            .SH FILES
            .TP
            .I /etc/cglet/config.yaml
            The daemon's configuration, a KubeletConfiguration. \\fBsystemctl reload cglet\\fR applies a change.
            .TP
            .I /etc/cglet/pods
            The daemon's manifests. Changes apply at once.
            .TP
            .I /var/lib/cglet
            Root's state folder: the control socket, the pods' state and their logs.
            .TP
            .I /usr/share/doc/cglet
            The full manual, and examples.
            .SH SEE ALSO
            .BR systemctl (1),
            .BR journalctl (1),
            .BR cgroups (7)
            """;

    private final StringBuilder roff = new StringBuilder();

    private ManualPage() {}

    static String of(CommandSpec root) {
        ManualPage page = new ManualPage();
        page.line(".nr HY 0"); // no hyphenation, which would break options apart
        page.line(".TH CGLET 1 " + LocalDate.now(ZoneOffset.UTC) + " \"" + root.version()[0] + "\"");
        page.line(".ad l\n.SH NAME\ncglet \\- run Kubernetes pods under cgroups");
        page.line(".SH SYNOPSIS");
        page.synopsis(root);
        page.line(".SH DESCRIPTION");
        page.paragraphs(root.usageMessage().description());
        page.examples(root);
        page.line(".SH OPTIONS");
        page.arguments(root.options());
        page.line(".SH COMMANDS");
        page.commands(root);
        return page.roff + CLOSING;
    }

    private void commands(CommandSpec parent) {
        for (Help help : new Help(parent, plain()).subcommands().values()) {
            CommandSpec command = help.commandSpec();
            line(".SS " + escaped(command.qualifiedName()));
            synopsis(command);
            paragraphs(command.usageMessage().description());
            arguments(command.positionalParameters());
            arguments(command.options());
            examples(command);
            commands(command);
        }
    }

    private void synopsis(CommandSpec command) {
        line(escaped(new Help(command, plain()).synopsis(0).strip().replaceAll("\\s+", " ")));
    }

    private void paragraphs(String[] texts) {
        for (String text : texts) {
            line(".PP\n" + escaped(text));
        }
    }

    private void arguments(List<? extends ArgSpec> arguments) {
        for (ArgSpec argument : arguments) {
            if (!argument.hidden() && !argument.inherited()) {
                line(".TP\n" + heading(argument) + "\n" + escaped(String.join(" ", argument.description())));
            }
        }
    }

    private static String heading(ArgSpec argument) {
        String label = "\\fI" + escaped(argument.paramLabel()) + "\\fR";
        if (!(argument instanceof OptionSpec option)) {
            return label;
        }
        String names = Arrays.stream(option.names())
                .map(name -> "\\fB" + escaped(name) + "\\fR")
                .collect(joining(", "));
        return option.arity().max() == 0 ? names : names + " " + label;
    }

    private void examples(CommandSpec command) {
        String[] footer = command.usageMessage().footer();
        if (footer.length > 0) {
            line(".PP\n.EX");
            Arrays.stream(footer).map(text -> escaped(text.formatted())).forEach(this::line);
            line(".EE");
        }
    }

    private void line(String text) {
        roff.append(text).append('\n');
    }

    private static Help.ColorScheme plain() {
        return Help.defaultColorScheme(Help.Ansi.OFF);
    }

    /** Hyphens and quotes stay the ASCII ones, so that they can be pasted; no line becomes a request. */
    private static String escaped(String text) {
        return text.replace("\\", "\\e")
                .replace("-", "\\-")
                .replace("'", "\\(aq")
                .replace("~", "\\(ti")
                .replaceAll("(?m)^\\.", "\\\\&.");
    }
}
