package io.cglet.agent.runtime.host;

import io.cglet.agent.base.Failures;
import io.cglet.agent.base.Io;
import io.cglet.cgroupfs.linux.Identity;
import io.cglet.cgroupfs.subtree.Finding;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Tries this machine's programs as a host pod's start would. No fault is a failure: pods from images need none. */
public final class HostPreflight {
    private static final long NOBODY = 65534;

    private HostPreflight() {}

    public static List<Finding> findings(HostTools tools, Identity agent) {
        Credentials own = new Credentials(agent.uid(), agent.gid(), "/", List.of());
        List<Finding> findings = new ArrayList<>();
        attempt("host pods cannot start", findings, () -> {
            ShimLauncher.checkTools(tools);
            start(tools, own, "NAME");
        });
        if (!findings.isEmpty()) {
            return findings;
        }
        attempt("a host pod's variables need plain names", findings, () -> start(tools, own, "dotted.name"));
        List<List<String>> optionSets = new ArrayList<>(List.of(List.of("--no-new-privs")));
        if (agent.isRoot()) {
            optionSets.add(Credentials.identityOptions(NOBODY, NOBODY, List.of()));
            optionSets.add(Credentials.identityOptions(NOBODY, NOBODY, List.of(NOBODY - 1)));
            optionSets.add(List.of("--inh-caps=-all", "--bounding-set=-all"));
        }
        for (List<String> options : optionSets) {
            attempt(
                    "some host pods cannot start",
                    findings,
                    () -> start(tools, new Credentials(NOBODY, NOBODY, "/", options), "NAME"));
        }
        return findings.isEmpty() ? List.of(Finding.ok("the host runtime has the programs that it needs")) : findings;
    }

    private static void start(HostTools tools, Credentials credentials, String variable) throws IOException {
        Handover handover = Handover.of(
                tools,
                new ProcessSpec(credentials, "/"),
                Map.of(variable, "value"),
                List.of(tools.sh(), "-c", ":"),
                Map.of());
        var result = HostTools.run(handover.argv(), handover.variables(), "");
        if (result.code() != 0) {
            throw new IOException(
                    handover.argv().get(0) + " failed: " + result.err().strip());
        }
    }

    private static void attempt(String consequence, List<Finding> findings, Io.Task trial) {
        try {
            trial.run();
        } catch (IOException e) {
            findings.add(
                    new Finding(Finding.Level.WARNING, consequence + ": " + Failures.describe(e), Optional.empty()));
        }
    }
}
