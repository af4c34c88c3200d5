package io.cglet.cli.node;

import io.cglet.agent.app.Agent;
import io.cglet.agent.app.AgentOptions;
import io.cglet.agent.app.Daemon;
import io.cglet.agent.app.ObserverDaemon;
import io.cglet.agent.base.Futures;
import io.cglet.agent.base.Refusal;
import io.cglet.agent.base.StateDir;
import io.cglet.agent.model.api.KubernetesVersion;
import io.cglet.agent.server.control.RemoteCommands;
import io.cglet.agent.source.JoinOptions;
import io.cglet.cli.Release;
import io.cglet.cli.client.Session;
import io.cglet.cli.client.Subcommand;
import io.cglet.cli.render.Terminal;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

/** {@code cglet daemon}. */
@Command(
        name = "daemon",
        description = {
            "Run the pods in /etc/cglet/pods with /etc/cglet/config.yaml, and follow edits.",
            "Pods keep running when the daemon exits, and the next one adopts them. SIGHUP reloads the configuration."
        },
        footer = {
            "  systemctl start cglet                              the usual way",
            "  cglet daemon pods/ --state-dir state --simulate    to try it out",
            "  cglet daemon --kubeconfig node.conf                as a Node of a cluster",
            "  cglet daemon --observe                              beside a kubelet",
            "  cglet daemon --stop-pods                           stop the pods that a daemon left running"
        })
public final class DaemonCommand extends Subcommand {
    static final Path DEFAULT_CONFIG = Path.of("/etc/cglet/config.yaml");

    @Parameters(
            paramLabel = "PATH",
            description = "Files or folders of manifests. Default: staticPodPath, else /etc/cglet/pods.")
    private List<Path> paths = List.of();

    @Option(
            names = "--stop-pods",
            description =
                    "Stop the running pods gracefully, remove their cgroups, restore the targets of policies, and exit.")
    private boolean stopPods;

    @Option(
            names = "--observe",
            description =
                    "Run no pods. Keep OOM records, history and metrics for the pods of this machine's kubelet, and apply ResourcePolicies.")
    private boolean observe;

    @Option(
            names = "--kubeconfig",
            paramLabel = "FILE",
            description = "Join the cluster in this kubeconfig as a Node. It needs a kubelet's permissions.")
    private @Nullable Path kubeconfig;

    @Option(
            names = "--bootstrap-kubeconfig",
            paramLabel = "FILE",
            description = "Used to request the node's certificate and write --kubeconfig, if that is missing.")
    private @Nullable Path bootstrapKubeconfig;

    @Option(
            names = {"--node-name", "--hostname-override"},
            paramLabel = "NAME",
            description = "Default: the host name, in lower case.")
    private @Nullable String nodeName;

    @Option(names = "--version", description = "Print the version as a kubelet does, and exit.")
    private boolean version;

    @Mixin
    private ConfigOptions configFiles = new ConfigOptions();

    @Mixin
    private AgentFlags flags = new AgentFlags();

    @Mixin
    private KubeletFlags kubelet = new KubeletFlags();

    private final Function<StateDir, RemoteCommands.Runner> commands;

    public DaemonCommand(Session session, Function<StateDir, RemoteCommands.Runner> commands) {
        super(session);
        this.commands = commands;
    }

    /** A kubelet's unit joins several lists of flags, of which the last one wins. */
    @Spec
    void allowRepeats(CommandSpec spec) {
        spec.parser().overwrittenOptionsAllowed(true);
    }

    @Override
    public Integer call() throws IOException, InterruptedException {
        Terminal terminal = session.terminal();
        if (version) {
            terminal.out().println("Kubernetes " + KubernetesVersion.full(KubernetesVersion.MINOR, Release.version()));
            return 0;
        }
        Optional<Path> defaultConfig =
                Optional.of(DEFAULT_CONFIG).filter(it -> !kubelet.asKubelet() && Files.exists(it));
        kubelet.warnings().forEach(terminal::warn);
        AgentOptions options = flags.options(
                        AgentOptions.Role.DAEMON, paths, kubelet.over(configFiles.sources(defaultConfig)), session)
                .asNode(name(), membership());
        options = kubelet.asKubelet() ? options.inKubeletsPlace() : options;
        if (observe && (stopPods || options.simulated() || options.runtime().isPresent() || kubeconfig != null)) {
            throw Refusal.ofBadInput(
                    "--observe runs no pod, so it takes no --runtime, --simulate, --kubeconfig or --stop-pods");
        }
        CompletableFuture<Daemon> opened = new CompletableFuture<>();
        // A signal that comes during start-up waits for it, so that no half-made subtree is left.
        Signals.onStop(() -> opened.join().leave());
        Signals.onHangUp(() -> opened.join().reload());
        EventPrinter printer = new EventPrinter(terminal, writesToJournal(terminal));
        AgentLog log = flags.openLog(printer);
        try (log;
                Daemon agent = open(options, printer)) {
            opened.complete(agent);
            terminal.notice("cglet: " + agent.description());
            Future<Void> running = AgentThread.start(agent, printer);
            while (!running.isDone()) {
                printer.print(ChronoUnit.DAYS.getDuration());
            }

            Futures.get(running);
        }
        return 0;
    }

    /** As with the kubelet, the case does not matter, and an empty name is none. */
    private Optional<String> name() throws Refusal {
        Optional<String> name = Optional.ofNullable(nodeName)
                .map(it -> it.strip().toLowerCase(Locale.ROOT))
                .filter(it -> !it.isEmpty());
        if (name.filter(it -> it.length() > 253 || !it.matches("[a-z0-9]([-a-z0-9.]*[a-z0-9])?"))
                .isPresent()) {
            throw Refusal.ofBadInput(
                    "--node-name (--hostname-override) takes letters, digits, dashes and dots, such as edge-1");
        }
        return name;
    }

    private Optional<JoinOptions> membership() throws Refusal {
        if (kubeconfig == null && bootstrapKubeconfig != null) {
            throw Refusal.ofBadInput(
                    "--bootstrap-kubeconfig needs --kubeconfig, the path at which to save the node's credentials");
        }
        return Optional.ofNullable(kubeconfig)
                .map(file -> new JoinOptions(file, Optional.ofNullable(bootstrapKubeconfig), Release.version()));
    }

    private Daemon open(AgentOptions options, EventPrinter printer) throws IOException {
        if (observe) {
            return ObserverDaemon.open(options, printer);
        }
        return stopPods
                ? Agent.openToStopPods(options, printer)
                : Agent.open(options, printer).runningCommandsWith(commands.apply(options.stateDir()));
    }

    /** A terminal that systemd started has the variable too, so it has to name this very stream (systemd.exec(5)). */
    private static boolean writesToJournal(Terminal terminal) throws IOException {
        String journal = terminal.environment().get("JOURNAL_STREAM");
        if (journal == null) {
            return false;
        }
        Map<String, Object> out = Files.readAttributes(Path.of("/proc/self/fd/1"), "unix:dev,ino");
        return journal.equals(out.get("dev") + ":" + out.get("ino"));
    }
}
