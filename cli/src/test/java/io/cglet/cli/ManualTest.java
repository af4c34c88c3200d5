package io.cglet.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.agent.base.Folders;
import io.cglet.agent.model.config.ConfigReader;
import io.cglet.agent.model.document.Problem;
import io.cglet.cli.render.Terminal;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import picocli.CommandLine;

/** Holds the README and the docs to the product. */
class ManualTest {
    private static final Path TOP = Path.of("..");

    static Stream<Path> pages() throws IOException {
        return Stream.concat(
                Stream.of(TOP.resolve("README.md"), TOP.resolve("CHANGELOG.md")),
                Folders.list(TOP.resolve("docs")).stream());
    }

    private static List<MatchResult> find(String regex, String text) {
        return Pattern.compile(regex).matcher(text).results().toList();
    }

    @Test
    void everyCommandIsListedAndTakesTheFlagsThatItIsShownWith() throws IOException {
        Map<String, CommandLine> commands =
                Main.commandLine(Terminal.ofProcess(), List.of()).getSubcommands();
        String listed = Files.readString(TOP.resolve("docs/commands.md"));
        assertThat(commands.keySet()).allMatch(name -> listed.contains("`" + name));

        String use = "(?:cglet |`)(" + String.join("|", commands.keySet()) + ") ([^`#|\n]*)";
        List<String> checked = new ArrayList<>();
        for (Path page : pages().toList()) {
            for (MatchResult shown : find(use, Files.readString(page))) {
                for (MatchResult flag :
                        find("(?<!\\S)--[a-z][-a-z]*", shown.group(2).split(" -- ", 2)[0])) {
                    assertThat(commands.get(shown.group(1)).getCommandSpec().optionsMap())
                            .as("%s: %s", page, shown.group())
                            .containsKey(flag.group());
                    checked.add(flag.group());
                }
            }
        }
        assertThat(checked).contains("--kubeconfig", "--stop-pods");
    }

    @ParameterizedTest
    @MethodSource("pages")
    void linksLeadToFilesAndHeadings(Path page) throws IOException {
        for (MatchResult link : find("]\\((?!https:)([^)#]*)(?:#([^)]*))?\\)", Files.readString(page))) {
            Path target = link.group(1).isEmpty() ? page : page.resolveSibling(link.group(1));
            assertThat(target).exists();
            if (link.group(2) != null) {
                assertThat(find("(?m)^#+ (.*)", Files.readString(target)))
                        .as(link.group())
                        .map(heading -> heading.group(1)
                                .toLowerCase(Locale.ROOT)
                                .replaceAll("\\(.*\\)|[^-a-z0-9 ]", "")
                                .replace(' ', '-'))
                        .contains(link.group(2));
            }
        }
    }

    @Test
    void everyExampleOfAConfigurationIsValidAndHasEffect() throws IOException {
        List<String> examples = new ArrayList<>();
        for (Path page : pages().toList()) {
            find("(?s)```yaml\n(.*?)```", Files.readString(page)).stream()
                    .map(block -> block.group(1))
                    .filter(yaml -> !yaml.matches("(?s)(.*\n)?(metadata|spec|kind):.*"))
                    .forEach(examples::add);
        }

        assertThat(examples)
                .hasSizeGreaterThan(4)
                .allSatisfy(yaml -> assertThat(ConfigReader.read("example.yaml", yaml.getBytes(UTF_8))
                                .problems())
                        .isEmpty());
    }

    @Test
    void everySettingInTheTablesIsOneThatCgletReads() throws IOException {
        List<String> names =
                find("(?m)^\\| (`[a-z][^|]*)\\|", Files.readString(TOP.resolve("docs/configuration.md"))).stream()
                        .flatMap(row -> find("`([a-z][A-Za-z0-9.]{3,})`", row.group(1)).stream())
                        .map(name -> name.group(1))
                        .filter(name -> !name.equals("eviction"))
                        .toList();

        assertThat(names).hasSizeGreaterThan(50).allSatisfy(name -> {
            String yaml = name.replace(".", ": {") + ": [[1]]" + "}".repeat(name.split("\\.", -1).length - 1);
            assertThat(ConfigReader.read("setting.yaml", yaml.getBytes(UTF_8)).problems())
                    .map(Problem::message)
                    .as(name)
                    .noneMatch(message -> message.contains("unknown field") || message.contains("ignores"));
        });
    }
}
