package io.cglet.cli.history;

import io.cglet.agent.base.Refusal;
import io.cglet.agent.base.StateDir;
import io.cglet.agent.report.history.History;
import io.cglet.agent.server.control.ControlClient;
import io.cglet.agent.server.control.NoAgentException;
import io.cglet.agent.server.control.Operation;
import io.cglet.cli.client.Namespaces;
import io.cglet.cli.client.Session;
import io.cglet.cli.render.Text;
import java.io.IOException;
import java.nio.file.Files;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import picocli.CommandLine.Option;

/** The {@code -n}, {@code -A} and {@code -c} options, and the recorded containers that they and a name pick. */
final class Selection extends Namespaces {
    private static final Map<String, String> KINDS = Map.of(
            "po",
            "Pod",
            "deploy",
            "Deployment",
            "sts",
            "StatefulSet",
            "ds",
            "DaemonSet",
            "rs",
            "ReplicaSet",
            "job",
            "Job");

    @Option(
            names = {"-c", "--container"},
            paramLabel = "NAME",
            description = "Only this container.")
    private String container = "";

    /** Has a running agent write what it holds in memory, and says where the records are. */
    static History open(Session session) throws IOException {
        StateDir stateDir = session.stateDir();
        try {
            new ControlClient(stateDir).ask(ControlClient.request(Operation.FLUSH));
        } catch (NoAgentException e) {
            if (!Files.isReadable(stateDir.history())) {
                throw Refusal.of("no history can be read: " + e.getMessage());
            }
        } catch (Refusal e) {
            session.terminal().warn("the last minute may be missing: " + e.getMessage());
        }
        return new History(stateDir);
    }

    /** A pod or a workload, with a kind or a namespace in front or neither. An empty name stands for all. */
    History.Choice choice(String object) {
        int slash = object.indexOf('/');
        String prefix = object.substring(0, Math.max(0, slash));
        String name = object.substring(slash + 1);
        Optional<String> kind = kindNamed(prefix.toLowerCase(Locale.ROOT));
        String place = kind.isEmpty() && !prefix.isEmpty() ? prefix : name();
        return (pod, owner) -> (place.isEmpty() || place.equals(pod.namespace()))
                && (name.isEmpty()
                        || (pod.name().equals(name) && kind.orElse("Pod").equals("Pod"))
                        || owner.filter(it -> it.name().equals(name)
                                        && kind.orElse(it.kind()).equals(it.kind()))
                                .isPresent());
    }

    private static Optional<String> kindNamed(String word) {
        return KINDS.entrySet().stream()
                .filter(kind -> word.equals(kind.getKey())
                        || word.equalsIgnoreCase(kind.getValue())
                        || word.equalsIgnoreCase(kind.getValue() + "s"))
                .map(Map.Entry::getValue)
                .findFirst();
    }

    List<History.Past> narrowed(List<History.Past> pasts) {
        return pasts.stream()
                .filter(past -> container.isEmpty() || past.id().container().equals(container))
                .toList();
    }

    /** Says what there is instead. */
    String nothingFound(History history, String object, Instant since) throws IOException {
        List<String> known = history.since((pod, owner) -> true, Instant.now().minus(Duration.ofHours(1))).stream()
                .map(past -> past.id().pod() + " -c " + past.id().container())
                .toList();
        String what = (object.isEmpty() ? "any pod" : "\"" + object + "\"")
                + (container.isEmpty() ? "" : ", container " + container + ",")
                + (isAll() || object.contains("/") ? "" : " in namespace " + name());
        return "no history of " + what + " in the last " + Text.age(Duration.between(since, Instant.now()))
                + (known.isEmpty()
                        ? "; an agent records its pods every 10 s, but not with --simulate"
                        : "; history exists for " + String.join(", ", known.subList(0, Math.min(5, known.size())))
                                + (known.size() > 5 ? " and others" : ""));
    }
}
