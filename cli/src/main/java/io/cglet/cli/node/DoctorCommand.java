package io.cglet.cli.node;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.app.Preflight;
import io.cglet.agent.base.Refusal;
import io.cglet.agent.model.config.ConfigReader;
import io.cglet.agent.model.config.NodeConfig;
import io.cglet.agent.model.document.Problem;
import io.cglet.cgroupfs.subtree.Finding;
import io.cglet.cli.client.Session;
import io.cglet.cli.client.Subcommand;
import io.cglet.cli.render.Output;
import io.cglet.cli.render.Terminal;
import io.cglet.cli.render.Text;
import java.io.IOException;
import java.nio.file.Files;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

/** {@code cglet doctor}. */
@Command(
        name = "doctor",
        description = "Check which limits this user can enforce here, and how to enable the others. Changes nothing.",
        footer = {"  cglet doctor            exits 1 if pods could not run here", "  cglet doctor -o json"})
public final class DoctorCommand extends Subcommand {
    @Mixin
    private Output output = new Output();

    @Mixin
    private ConfigOptions configFiles = new ConfigOptions();

    public DoctorCommand(Session session) {
        super(session);
    }

    @Override
    public Integer call() throws IOException {
        // The daemon's file is only a default, and need not be readable or valid.
        ConfigReader.Result read = configFiles.isGiven()
                ? configFiles
                        .sources(Optional.of(DaemonCommand.DEFAULT_CONFIG).filter(Files::isReadable))
                        .read()
                : ConfigReader.read(DaemonCommand.DEFAULT_CONFIG);
        if (configFiles.isGiven() && read.config().isEmpty()) {
            throw Refusal.ofBadInput(Problem.errors(read.problems()));
        }
        List<Finding> findings =
                Preflight.findings(session.stateDir(), read.config().orElse(NodeConfig.DEFAULTS));
        boolean ready = findings.stream().noneMatch(finding -> finding.level() == Finding.Level.FAILURE);
        Terminal terminal = session.terminal();
        if (output.isStructured()) {
            ObjectNode json = JsonNodeFactory.instance.objectNode().put("canEnforce", ready);
            for (Finding finding : findings) {
                ObjectNode item = json.withArrayProperty("findings").addObject();
                item.put("level", finding.level().name().toLowerCase(Locale.ROOT))
                        .put("text", finding.text());
                finding.remedy().ifPresent(remedy -> item.put("remedy", remedy));
            }
            output.print(json, terminal.out());
        } else {
            findings.forEach(finding -> print(finding, terminal));
            terminal.out()
                    .println(
                            ready
                                    ? "\ncglet can enforce limits here."
                                    : "\ncglet cannot enforce limits here. To try pods without limits, add --simulate to 'cglet run'.");
        }
        return ready ? 0 : FAILED;
    }

    private static void print(Finding finding, Terminal terminal) {
        String label = switch (finding.level()) {
            case OK -> terminal.paint(Terminal.Style.GREEN, "ok     ");
            case WARNING -> terminal.paint(Terminal.Style.YELLOW, "warning");
            case FAILURE -> terminal.paint(Terminal.Style.RED, "failed ");
        };
        terminal.out().println(label + "  " + Text.safe(finding.text()));
        finding.remedy().stream()
                .flatMap(String::lines)
                .forEach(line -> terminal.out().println("         " + Text.safe(line)));
    }
}
