package io.cglet.cli.client;

import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.base.Refusal;
import io.cglet.agent.server.control.ControlClient;
import io.cglet.agent.server.control.Operation;
import io.cglet.agent.server.control.Wire;
import io.cglet.agent.source.file.LocalSource;
import java.io.IOException;
import java.nio.file.Path;
import java.util.EnumSet;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code cglet delete}. */
@Command(
        name = "delete",
        description = "Delete applied objects, and wait for their pods to stop. For a static pod, remove its file.",
        footer = {
            "  cglet delete pod web",
            "  cglet delete deployment workers --wait=false",
            "  cglet delete -f web.yaml",
            "  cglet delete manifest /etc/cglet/pods/web.yaml"
        })
public final class DeleteCommand extends Subcommand {
    @Parameters(
            arity = "0..2",
            paramLabel = "KIND NAME",
            hideParamSyntax = true,
            description =
                    "A pod, a workload such as a deployment, or a service, policy, pvc, pv, configmap, secret, quota, limitrange, priorityclass or runtimeclass. Or 'manifest PATH', to delete the objects that the agent still keeps from a missing or unmounted file or folder.")
    private List<String> words = List.of();

    @Option(
            names = {"-f", "--filename"},
            paramLabel = "PATH",
            description = "Delete the objects that these manifests name.")
    private List<Path> paths = List.of();

    @Option(
            names = "--wait",
            arity = "1",
            paramLabel = "BOOLEAN",
            description = "Wait until the pods are gone. Default: true.")
    private boolean wait = true;

    @Mixin
    private Namespace namespace = new Namespace();

    public DeleteCommand(Session session) {
        super(session);
    }

    @Override
    public Integer call() throws IOException {
        if (words.isEmpty() == paths.isEmpty()) {
            throw Refusal.ofBadInput("say what to delete, as either 'pod NAME' or '-f PATH'");
        }
        ObjectNode request;
        if (words.isEmpty()) {
            request = Uploads.request(Operation.DELETE, paths, session.terminal());
        } else if (words.size() == 2 && words.get(0).equals(LocalSource.MANIFEST_KIND)) {
            Path manifest = Path.of(words.get(1)).toAbsolutePath().normalize();
            request = ControlClient.request(Operation.DELETE)
                    .put("kind", LocalSource.MANIFEST_KIND)
                    .put("name", manifest.toString());
        } else {
            Kind.Target target = Kind.target(words, EnumSet.complementOf(EnumSet.of(Kind.NODE, Kind.EVENT)), true);
            request = namespace
                    .request(Operation.DELETE, target.name())
                    .put("kind", target.kind().toString());
        }
        // Not asked with a time limit: the answer comes when the pods' grace periods allow.
        try (Wire wire = session.client().open(request.put("wait", wait))) {
            session.awaitStop(wire).ifPresent(session::printLines);
        }
        return 0;
    }
}
