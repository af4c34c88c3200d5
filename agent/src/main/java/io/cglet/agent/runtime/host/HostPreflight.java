package io.cglet.agent.runtime.host;

import io.cglet.agent.base.Failures;
import io.cglet.agent.base.Io;
import io.cglet.cgroupfs.linux.Identity;
import io.cglet.cgroupfs.mounts.MountLayout;
import io.cglet.cgroupfs.process.Command;
import io.cglet.cgroupfs.process.MountNamespace;
import io.cglet.cgroupfs.subtree.Finding;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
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
        if (findings.isEmpty()) {
            findings.add(Finding.ok("the host runtime has the programs that it needs"));
        }
        attempt("host pods cannot have volumes or a read-only root", findings, () -> {
            mount(tools, agent);
            findings.add(Finding.ok("host pods can have volumes" + (agent.isRoot() ? "" : ", in a user namespace")));
        });
        return findings;
    }

    private static void mount(HostTools tools, Identity agent) throws IOException {
        Path stage = Files.createTempDirectory("cglet-doctor");
        MountLayout layout = new MountLayout(List.of(), true, Path.of("/"));
        try (MountNamespace namespace = Namespaces.create(tools, agent, layout, stage)) {
            List<String> argv = new ArrayList<>(namespace.enter(tools.require("nsenter", "util-linux"), tools.sh()));
            argv.addAll(List.of(tools.sh(), "-c", ":"));
            var result = new Command(argv, Map.of()).run("", HostTools.TRIAL_TIMEOUT, namespace.descriptors());
            if (result.code() != 0) {
                throw new IOException("nsenter failed ("
                        + result.err().lines().findFirst().orElse("") + "); install the nsenter of util-linux");
            }
        } finally {
            Files.delete(stage);
        }
    }

    private static void start(HostTools tools, Credentials credentials, String variable) throws IOException {
        Handover handover = Handover.of(
                tools,
                new ProcessSpec(credentials, "/"),
                Optional.empty(),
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
