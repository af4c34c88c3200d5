package io.cglet.agent.report.oom;

import io.cglet.agent.model.api.Quantity;
import io.cglet.agent.report.events.OomKill;
import java.util.OptionalLong;

/** The message of an OOMKilled event. */
final class OomMessages {
    private OomMessages() {}

    static String of(Target target, OomKill kill) {
        String name = target.subject().container();
        String place = name.isEmpty() ? "a container of the pod" : "container " + name;
        String dead = kill.wholeContainer()
                ? place
                        + kill.victim()
                                .map(it -> ", starting with " + process(it))
                                .orElse("")
                : kill.victim().map(OomMessages::process).orElse("a process") + " in " + place;
        return "Out of memory: the kernel killed " + dead
                + kill.boundary().map(it -> "; " + cause(it)).orElseGet(() -> ownLimit(target, kill));
    }

    private static String process(OomKill.Victim victim) {
        OptionalLong resident = victim.residentBytes();
        return "process " + victim.pid() + " (" + victim.name()
                + (resident.isPresent() ? ", " + size(resident.getAsLong()) + " resident" : "") + ")";
    }

    private static String size(long bytes) {
        return bytes < 1 << 20 ? (bytes >> 10) + "Ki" : (bytes >> 20) + "Mi";
    }

    private static String cause(OomKill.Boundary boundary) {
        String limit = boundary.limitBytes().isPresent()
                ? "limit of " + Quantity.ofBytes(boundary.limitBytes().getAsLong())
                : "limit";
        return switch (boundary.scope()) {
            case CONTAINER -> "the container hit its " + limit;
            case POD -> "the pod hit its " + limit;
            case TIER -> "the pods in " + boundary.cgroup() + " together hit its " + limit;
            case MACHINE -> "the machine ran out of memory";
        };
    }

    /** All that can be said when it is not known whose limit was hit. */
    private static String ownLimit(Target target, OomKill kill) {
        if (target.subject().container().isEmpty()) {
            return "";
        }
        if (target.limit().isUnlimited()) {
            return kill.victim().isPresent() && kill.wholeContainer()
                    ? "; it has no limit of its own"
                    : ", which has no limit of its own";
        }
        Quantity limit = Quantity.ofBytes(target.limit().orElse(0));
        return (kill.victim().isPresent() && kill.wholeContainer() ? "; its limit is " : ", whose limit is ") + limit;
    }
}
