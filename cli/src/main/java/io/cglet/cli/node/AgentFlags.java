package io.cglet.cli.node;

import io.cglet.agent.app.AgentOptions;
import io.cglet.agent.model.config.ConfigSources;
import io.cglet.agent.model.config.RuntimeKind;
import io.cglet.cli.client.Session;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options that {@code run} and {@code daemon} share. */
final class AgentFlags {

    @Option(
            names = "--runtime",
            paramLabel = "host|cri",
            description =
                    "With host, every pod's command runs as a plain process, whatever its image. Default: cri, for all but pods with runtimeClassName: host.")
    private @Nullable RuntimeKind runtime;

    @Option(names = "--simulate", description = "Use a simulated kernel: processes run, but no limit is enforced.")
    private boolean simulate;

    @Option(
            names = "--root-dir",
            paramLabel = "DIR",
            description =
                    "Where plugins register. Default: /var/lib/kubelet for the machine's own daemon, unless a kubelet has it; else kubelet/ in the state folder.")
    private @Nullable Path rootDir;

    @Option(names = "-v", description = "More detail in the log on standard error. Repeat it for more.")
    private boolean[] verbose = {};

    @Option(
            names = "--v",
            paramLabel = "N",
            description =
                    "As -v, N times: 1 adds the libraries' messages, 2 the agent's decisions, 3 the libraries' debugging.")
    private int verbosity;

    AgentLog openLog(EventPrinter printer) {
        return new AgentLog(Math.max(verbose.length, verbosity), printer);
    }

    AgentOptions options(AgentOptions.Role role, List<Path> paths, ConfigSources config, Session session)
            throws IOException {
        return new AgentOptions(
                role,
                session.stateDir(),
                paths,
                session.terminal().in(),
                config,
                Optional.ofNullable(runtime),
                simulate,
                Optional.ofNullable(rootDir),
                Optional.empty(),
                Optional.empty());
    }
}
