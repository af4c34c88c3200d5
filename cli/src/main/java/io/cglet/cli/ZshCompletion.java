package io.cglet.cli;

import static java.util.stream.Collectors.joining;

import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.StringJoiner;
import java.util.stream.Stream;
import picocli.CommandLine;
import picocli.CommandLine.Model.ArgSpec;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;
import picocli.CommandLine.Model.PositionalParamSpec;

/** Completion for zsh. Picocli's script is for bash; zsh can emulate that, but shows no descriptions then. */
final class ZshCompletion {
    private static final String SCRIPT = """
            #compdef cglet

            local curcontext=$curcontext state state_descr line
            local -A opt_args
            local -a commands=(
            %s
            )

            _arguments -C %s \\
                '1: :{_describe command commands}' '*:: :->arguments' && return
            [[ $state == arguments ]] || return

            case $words[1] in
            %s
            esac
            """;
    private static final String NEXT = " \\\n    ";

    private ZshCompletion() {}

    static String of(CommandSpec root) {
        List<CommandSpec> commands = root.subcommands().values().stream()
                .map(CommandLine::getCommandSpec)
                .filter(command -> !command.usageMessage().hidden())
                .distinct()
                .toList();
        return SCRIPT.formatted(
                commands.stream()
                        .map(it -> "  "
                                + quoted(it.name() + ":"
                                        + summary(it.usageMessage().description())))
                        .collect(joining("\n")),
                specifications(root),
                commands.stream()
                        .map(it -> "  " + String.join("|", it.names()) + ") _arguments -S" + NEXT + specifications(it)
                                + " ;;")
                        .collect(joining("\n")));
    }

    /** In the syntax of {@code _arguments}; see zshcompsys(1). */
    private static String specifications(CommandSpec command) {
        return Stream.concat(
                        command.options().stream().filter(it -> !it.hidden()).flatMap(ZshCompletion::option),
                        command.positionalParameters().stream().map(ZshCompletion::positional))
                .map(ZshCompletion::quoted)
                .collect(joining(NEXT));
    }

    private static Stream<String> option(OptionSpec option) {
        String exclusion = option.isMultiValue() ? "*" : "(" + String.join(" ", option.names()) + ")";
        String help = "[" + summary(option.description()).replaceAll("[\\[\\]\\\\]", "\\\\$0") + "]";
        return Arrays.stream(option.names())
                .map(name -> option.arity().max() == 0
                        ? exclusion + name + help
                        : exclusion + name + (name.startsWith("--") ? "=" : "+") + help + value(option));
    }

    private static String positional(PositionalParamSpec parameter) {
        return (parameter.isMultiValue() ? "*" : "") + value(parameter);
    }

    private static String value(ArgSpec argument) {
        return ":" + argument.paramLabel().replace(":", "\\:") + ":" + action(argument);
    }

    private static String action(ArgSpec argument) {
        Iterable<String> candidates = argument.completionCandidates();
        if (candidates != null) {
            StringJoiner words = new StringJoiner(" ", "(", ")");
            candidates.forEach(word -> words.add(word.toLowerCase(Locale.ROOT)));
            return words.toString();
        }
        return List.of(argument.auxiliaryTypes()).contains(Path.class) ? "_files" : " ";
    }

    /** The first sentence. */
    private static String summary(String[] description) {
        return String.join(" ", description).split("\\.(\\s|$)", 2)[0];
    }

    private static String quoted(String text) {
        return "'" + text.replace("'", "'\\''") + "'";
    }
}
