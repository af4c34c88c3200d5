package io.cglet.cli.client;

import com.fasterxml.jackson.databind.JsonNode;
import io.cglet.agent.base.Refusal;
import io.cglet.cli.render.Text;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code cglet wait}. */
@Command(
        name = "wait",
        description =
                "Wait until pods, workloads, Services, policies or claims meet a condition. Exits 1 if the time runs out.",
        footer = {
            "  cglet wait --for=condition=Ready pod/web",
            "  cglet wait --for=condition=Complete job/migrate --timeout=10m",
            "  cglet wait --for=jsonpath='{.status.phase}'=Running pods -l app=web",
            "  cglet wait --for=delete pod/web"
        })
public final class WaitCommand extends Subcommand {
    /** As with kubectl, a wait that ends at once says nothing else. */
    private static final Duration QUIET = Duration.ofSeconds(3);

    @Parameters(arity = "1..*", paramLabel = "KIND/NAME", description = "The objects, or a kind and then their names.")
    private List<String> words = List.of();

    @Option(
            names = "--for",
            required = true,
            paramLabel = "CONDITION",
            description = "create, delete, condition=NAME[=STATUS] or jsonpath='{.PATH}'[=VALUE].")
    private String condition = "";

    @Option(
            names = "--timeout",
            paramLabel = "DURATION",
            description = "Give up after this long; 0 checks once. Default: 30s.")
    private Duration timeout = Duration.ofSeconds(30);

    @Option(names = "--all", description = "Every object of the kind.")
    private boolean all;

    @Mixin
    private Selector selector = new Selector();

    @Mixin
    private Namespaces namespaces = new Namespaces();

    public WaitCommand(Session session) {
        super(session);
    }

    @Override
    public Integer call() throws IOException, InterruptedException {
        boolean forDeletion = condition.equalsIgnoreCase("delete");
        boolean forCreation = condition.equalsIgnoreCase("create");
        Predicate<JsonNode> met = forDeletion || forCreation ? any -> forCreation : WaitCondition.parse(condition);
        Instant quietUntil = Instant.now().plus(QUIET);
        Waiting waiting = new Waiting(Optional.of(timeout), line -> {
            if (Instant.now().isAfter(quietUntil)) {
                session.terminal().notice(line);
            }
        });
        for (Kind.Target target : targets()) {
            Listing listing = Listing.of(target, namespaces);
            List<JsonNode> objects = find(listing);
            while (objects.isEmpty() && forCreation) {
                waiting.pause("Waiting for the " + target.kind() + " to be created");
                objects = find(listing);
            }
            if (objects.isEmpty() && !forDeletion) {
                throw target.name().isEmpty()
                        ? Refusal.of("no matching " + target.kind().plural() + " found")
                        : listing.notFound();
            }
            for (JsonNode object : objects) {
                await(listing, object.path("metadata"), met, forDeletion, waiting);
            }
        }
        return 0;
    }

    /** A pod that takes the name of one that was deleted is another pod, but may meet a condition in its place. */
    private void await(
            Listing listing, JsonNode metadata, Predicate<JsonNode> met, boolean forDeletion, Waiting waiting)
            throws IOException, InterruptedException {
        String name = listing.kind() + "/" + metadata.path("name").asText();
        Listing one = new Listing(
                listing.kind(),
                listing.request()
                        .deepCopy()
                        .put("namespace", metadata.path("namespace").asText())
                        .put("name", metadata.path("name").asText()));
        while (true) {
            List<JsonNode> now =
                    one.poll(session).stream().map(item -> item.path("object")).toList();
            if (forDeletion
                    ? now.stream().noneMatch(it -> it.at("/metadata/uid").equals(metadata.path("uid")))
                    : now.stream().anyMatch(met)) {
                session.terminal().out().println(Text.safe(name) + " condition met");
                return;
            }
            waiting.pause("Waiting for " + condition + " on " + name);
        }
    }

    private List<JsonNode> find(Listing listing) throws IOException {
        return listing.poll(session).stream()
                .map(item -> item.path("object"))
                .filter(selector.filter())
                .toList();
    }

    private List<Kind.Target> targets() throws Refusal {
        Set<Kind> kinds = Kind.controllersAnd(Kind.POD, Kind.SERVICE, Kind.RESOURCEPOLICY, Kind.PERSISTENTVOLUMECLAIM);
        boolean kindFirst = words.size() > 1 && !words.get(0).contains("/");
        List<Kind.Target> targets = new ArrayList<>();
        for (String word : words.subList(kindFirst ? 1 : 0, words.size())) {
            targets.add(Kind.target(
                    kindFirst ? List.of(words.get(0), word) : List.of(word), kinds, !all && !selector.isSet()));
        }
        return targets;
    }
}
