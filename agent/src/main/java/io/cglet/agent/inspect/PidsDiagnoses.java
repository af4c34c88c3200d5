package io.cglet.agent.inspect;

import io.cglet.agent.inspect.Diagnosis.Code;
import io.cglet.cgroupfs.Setting;
import io.cglet.cgroupfs.stats.PidsStats;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;

/** Which pids limit holds a cgroup, if any. Pure. */
final class PidsDiagnoses {
    private PidsDiagnoses() {}

    static Optional<Diagnosis> of(Snapshot snapshot) {
        Observation subject = snapshot.subject();
        return snapshot.chain().stream()
                .filter(it -> pids(it).isNear(it.limits().pidsMax()) || refusalsAt(it, subject) > 0)
                .min(Comparator.comparingLong(
                        it -> pids(it).leftUnder(it.limits().pidsMax())))
                .map(it -> atLimit(it, subject))
                .or(() -> atUnknownLimit(subject));
    }

    private static PidsStats pids(Observation it) {
        return it.after().pids().orElse(new PidsStats(0, OptionalLong.empty(), 0));
    }

    /**
     * Those that concern the subject; see {@link PidsStats#refusals}. An ancestor's count also has those of siblings and
     * of earlier runs, so it is taken only if the subject's own peak, beside what the others have, fills the limit.
     */
    private static long refusalsAt(Observation limiting, Observation subject) {
        PidsStats above = pids(limiting);
        PidsStats own = pids(subject);
        boolean filledIt = own.peak().orElse(own.current()) - own.current()
                >= above.leftUnder(limiting.limits().pidsMax());
        return above.hasReached(limiting.limits().pidsMax())
                ? Math.max(own.refusals(), filledIt ? above.refusals() : 0)
                : 0;
    }

    private static Diagnosis atLimit(Observation it, Observation subject) {
        PidsStats pids = pids(it);
        long refused = refusalsAt(it, subject);
        List<String> evidence = new ArrayList<>();
        evidence.add("has " + pids.current() + " processes and threads, of a limit of "
                + it.limits().pidsMax());
        if (!it.equals(subject)) {
            evidence.add(subject.name() + " has " + pids(subject).current() + " of them");
        }
        if (refused > 0) {
            evidence.add(refusalsOf(refused));
        }
        return it.diagnosis(
                Code.OUT_OF_PIDS,
                !pids.isNear(it.limits().pidsMax())
                        ? "has run out of pids before"
                        : pids.leftUnder(it.limits().pidsMax()) > 0 && refused == 0
                                ? "is nearly out of pids"
                                : "is out of pids, so it can start no process or thread",
                evidence,
                "Look for leaked threads or unreaped children, or raise " + it.source(Setting.PIDS_MAX) + ".");
    }

    private static Optional<Diagnosis> atUnknownLimit(Observation subject) {
        return Optional.of(pids(subject))
                .filter(it -> it.peak().isEmpty() && it.refusals() > 0)
                .map(it -> subject.diagnosis(
                        Code.OUT_OF_PIDS,
                        "has failed to fork in the past, at its own pids limit or at one above it",
                        List.of(refusalsOf(it.refusals()), "this kernel does not say which limit it was"),
                        "Look for leaked threads or unreaped children, in this cgroup and its siblings."));
    }

    private static String refusalsOf(long count) {
        return "the kernel has refused " + Units.count(count, "fork") + " with EAGAIN";
    }
}
