package io.cglet.cli.client;

import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.server.control.Operation;
import java.io.IOException;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code cglet debug}. */
@Command(
        name = "debug",
        description =
                "Run an ephemeral container in a pod, with tools that its images lack. Exits as the container does.",
        footer = {
            "  cglet debug -it web --image busybox --target app",
            "  cglet debug web --image busybox --profile netadmin -- ip route"
        })
public final class DebugCommand extends Subcommand {
    @Parameters(index = "0", paramLabel = "POD", description = "The pod.")
    private String pod = "";

    @Parameters(
            index = "1..*",
            paramLabel = "COMMAND",
            description = "The command, after --. Default: the image's own.")
    private List<String> command = List.of();

    @Option(names = "--image", paramLabel = "IMAGE", description = "The container's image. A host pod needs none.")
    private String image = "";

    @Option(names = "--target", paramLabel = "NAME", description = "Share the PID namespace of this container.")
    private String target = "";

    @Option(
            names = {"-c", "--container"},
            paramLabel = "NAME",
            description = "The new container's name. Default: debugger- and a suffix.")
    private String container = "";

    @Option(
            names = "--profile",
            paramLabel = "NAME",
            description =
                    "baseline (the default), general (adds SYS_PTRACE), netadmin (adds NET_ADMIN and NET_RAW) or sysadmin (privileged).")
    private String profile = "baseline";

    @Option(
            names = {"-i", "--stdin"},
            description = "Pass standard input to the container. Not for host pods.")
    private boolean passInput;

    @Option(
            names = {"-t", "--tty"},
            description = "With -i, give the container a terminal.")
    private boolean tty;

    @Mixin
    private Namespace namespace = new Namespace();

    public DebugCommand(Session session) {
        super(session);
    }

    @Override
    public Integer call() throws IOException {
        boolean raw = tty && passInput && session.terminal().hasKeyboard();
        if (tty && !raw) {
            session.terminal().warn("-t is ignored, because it needs -i and a terminal");
        }
        ObjectNode request = namespace
                .request(Operation.DEBUG, pod)
                .put("container", container)
                .put("image", image)
                .put("target", target)
                .put("profile", profile)
                .put("stdin", passInput)
                .put("tty", raw);
        command.forEach(request.putArray("command")::add);
        return Relay.converse(session, request, passInput, raw).orElse(FAILED);
    }
}
