package io.cglet.cli;

import java.nio.file.Path;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.IVersionProvider;
import picocli.CommandLine.Option;
import picocli.CommandLine.ScopeType;

/** The options that every command takes. */
@Command(
        name = "cglet",
        description = "Runs Kubernetes pods under cgroups, with the same limits as a kubelet.",
        versionProvider = RootCommand.Version.class,
        synopsisSubcommandLabel = "COMMAND",
        footerHeading = "%nExamples:%n",
        footer = {
            "  cglet plan pod.yaml             preview the cgroup values, with reasons",
            "  cglet run examples --for 30s    run pods under real limits",
            "  cglet get pods                  in another terminal, while they run",
            "  cglet top                       what runs on this machine, cglet's or not",
            "  cglet explain web               why a pod, container or unit is slow or dead",
            "",
            "Exit status: 0 done, 1 failed, 2 bad usage or input."
        })
final class RootCommand {
    @Option(
            names = "--state-dir",
            paramLabel = "DIR",
            scope = ScopeType.INHERIT,
            description = "The agent's state folder, with its control socket. Default: CGLET_STATE_DIR, else"
                    + " /var/lib/cglet for root and ~/.local/state/cglet for others.")
    @Nullable
    Path stateDir;

    @Option(
            names = {"-h", "--help"},
            usageHelp = true,
            scope = ScopeType.INHERIT,
            description = "Show this help.")
    boolean help;

    @Option(
            names = {"-V", "--version"},
            versionHelp = true,
            description = "Print the version.")
    boolean version;

    static final class Version implements IVersionProvider {
        @Override
        public String[] getVersion() {
            return new String[] {"cglet " + Release.version()};
        }
    }
}
