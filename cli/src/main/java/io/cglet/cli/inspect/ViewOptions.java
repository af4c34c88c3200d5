package io.cglet.cli.inspect;

import io.cglet.agent.base.Refusal;
import io.cglet.agent.inspect.Host;
import io.cglet.agent.inspect.Target;
import io.cglet.cli.client.Session;
import io.cglet.cli.render.Text;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** What {@code tree}, {@code top} and {@code explain} have in common. */
final class ViewOptions {
    private static final Duration SHORTEST_INTERVAL = Duration.ofMillis(100);
    private static final Duration LONGEST_INTERVAL = Duration.ofHours(1);
    private static final int MOST_CANDIDATES = 10;

    @Option(
            names = {"-n", "--namespace"},
            paramLabel = "NAME",
            description = "Only the pods of this namespace.")
    private @Nullable String namespace;

    @Option(
            names = {"-A", "--all-namespaces"},
            description = "Every namespace, which is the default.")
    private boolean allNamespaces;

    /** A copy of a machine's files to read instead, for tests and measurements. */
    @Option(names = "--files-below", hidden = true)
    private @Nullable Path filesBelow;

    Optional<String> namespace() {
        return Optional.ofNullable(namespace).filter(name -> !allNamespaces);
    }

    Host machine(Session session) throws IOException {
        return Host.open(session.stateDir(), Optional.ofNullable(filesBelow));
    }

    /** Where a list starts: at the name given, or else with a simulating agent's pods or the whole machine. */
    Target start(Session session, Optional<String> name) throws IOException {
        if (name.isPresent()) {
            Target target = one(session, name.get());
            if (!target.host().cgroups().exists(target.identity().path())) {
                throw Refusal.of(
                        target.identity().fullName() + " has no cgroup now; run 'cglet explain' on it to see why");
            }
            return target;
        }
        Host machine = machine(session);
        return announced(session, machine.simulation().orElse(machine).top());
    }

    Target one(Session session, String name) throws IOException {
        List<Target> found = Target.find(machine(session), name, namespace());
        if (found.isEmpty()) {
            throw Refusal.of((name.startsWith("/") ? "there is no cgroup " : "no pod, container or unit is called ")
                    + Text.safe(name)
                    + namespace().map(it -> " in namespace " + Text.safe(it)).orElse("")
                    + "; run 'cglet tree' to list them");
        }
        if (found.size() > 1) {
            List<String> names =
                    found.stream().map(it -> it.identity().fullName()).toList();
            if (Set.copyOf(names).size() < names.size()) {
                names = found.stream()
                        .map(it -> it.identity().path().toString())
                        .toList();
            }
            throw Refusal.ofBadInput(
                    Text.safe(name) + " could mean " + found.size() + " cgroups; give the full name or path of one:"
                            + names.stream()
                                    .limit(MOST_CANDIDATES)
                                    .map(it -> "\n  " + Text.safe(it))
                                    .collect(Collectors.joining())
                            + (found.size() > MOST_CANDIDATES ? "\n  ..." : ""));
        }
        return announced(session, found.get(0));
    }

    private static Target announced(Session session, Target target) {
        if (target.host().simulated()) {
            session.terminal()
                    .notice(
                            "simulated: these are planned values; no limit is enforced and nothing is measured. Pass / as the path to see the real machine");
        }
        return target;
    }

    static void checkInterval(Duration interval) throws Refusal {
        if (interval.compareTo(SHORTEST_INTERVAL) < 0 || interval.compareTo(LONGEST_INTERVAL) > 0) {
            throw Refusal.ofBadInput("--interval must be from 100ms to 1h");
        }
    }
}
