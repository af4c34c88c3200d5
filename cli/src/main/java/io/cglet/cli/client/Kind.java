package io.cglet.cli.client;

import io.cglet.agent.base.Refusal;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The kinds of object that commands name, in each of kubectl's spellings. */
enum Kind {
    POD("po"),
    NODE("no"),
    EVENT("ev"),
    DEPLOYMENT("deploy"),
    STATEFULSET("sts"),
    DAEMONSET("ds"),
    REPLICASET("rs"),
    REPLICATIONCONTROLLER("rc"),
    JOB("job"),
    CRONJOB("cj"),
    SERVICE("svc"),
    RESOURCEPOLICY("policy"),
    PERSISTENTVOLUMECLAIM("pvc"),
    PERSISTENTVOLUME("pv"),
    CONFIGMAP("cm"),
    SECRET("secret"),
    RESOURCEQUOTA("quota"),
    LIMITRANGE("limits"),
    PRIORITYCLASS("pc"),
    RUNTIMECLASS("runtimeclass");

    /** Those whose controller makes pods. */
    static final Set<Kind> CONTROLLERS =
            Set.of(DEPLOYMENT, STATEFULSET, DAEMONSET, REPLICASET, REPLICATIONCONTROLLER, JOB, CRONJOB);

    /** A kind, and a name that may be empty. */
    record Target(Kind kind, String name) {}

    private final String abbreviation;

    Kind(String abbreviation) {
        this.abbreviation = abbreviation;
    }

    static Set<Kind> controllersAnd(Kind... others) {
        return Stream.concat(CONTROLLERS.stream(), Stream.of(others)).collect(Collectors.toSet());
    }

    /** The word may have its API group, as in {@code deployment.apps}. */
    static Optional<Kind> named(String word) {
        return Arrays.stream(values())
                .filter(kind -> List.of(
                                kind.toString(),
                                kind + "s",
                                kind.plural(),
                                kind + "es",
                                kind.abbreviation,
                                pluralOf(kind.abbreviation))
                        .contains(word.toLowerCase(Locale.ROOT).replaceFirst("\\.(apps|batch|cglet)$", "")))
                .findFirst();
    }

    String plural() {
        return pluralOf(toString());
    }

    private static String pluralOf(String word) {
        return word.endsWith("policy") ? word.replace("policy", "policies") : word + "s";
    }

    /** Reads {@code KIND [NAME]} or {@code KIND/NAME}. */
    static Target target(List<String> words, Set<Kind> allowed, boolean needsName) throws Refusal {
        List<String> parts = words.size() == 1 ? List.of(words.get(0).split("/", 2)) : words;
        String kinds = allowed.stream().sorted().map(Kind::toString).collect(Collectors.joining(", "));
        boolean mayBePodName = parts.size() == 1
                && allowed.contains(POD)
                && named(parts.get(0)).isEmpty();
        Kind kind = named(parts.get(0))
                .filter(allowed::contains)
                .orElseThrow(() -> Refusal.ofBadInput("\"" + parts.get(0) + "\" is not a kind that this command takes: "
                        + kinds + (mayBePodName ? "; if it is a pod's name, write: pod " + parts.get(0) : "")));
        String name = parts.size() > 1 ? parts.get(1) : "";
        if (needsName && name.isEmpty()) {
            throw Refusal.ofBadInput("name the " + kind + ", as in: " + kind + " web");
        }
        return new Target(kind, name);
    }

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}
