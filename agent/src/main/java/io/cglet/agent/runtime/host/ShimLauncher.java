package io.cglet.agent.runtime.host;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.cglet.agent.base.Failures;
import io.cglet.agent.runtime.Launch;
import io.cglet.agent.runtime.NotReady;
import io.cglet.cgroupfs.linux.Descriptor;
import io.cglet.cgroupfs.linux.Errno;
import io.cglet.cgroupfs.linux.KernelException;
import io.cglet.cgroupfs.process.MountNamespace;
import io.cglet.cgroupfs.process.MountNamespaces;
import io.cglet.cgroupfs.process.ProcessId;
import java.io.IOException;
import java.io.InputStream;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** The agent's side of the start of a shim; {@code shim.sh} is the other. */
record ShimLauncher(Host host, RunRecords records, TerminationFiles messages, HostMounts mounts) {
    /** What ps shows. */
    static final String NAME = "cglet-shim";

    /** The variable that holds setpriv's options, for {@link ShimSearch}. */
    static final String PRIVILEGES = "CGLET_PRIVILEGES";

    private static final Duration TIMEOUT = Duration.ofSeconds(30);

    /** The machine is out of pids, memory or descriptors. */
    private static final Set<Errno> SHORTAGES = Set.of(Errno.EAGAIN, Errno.ENOMEM, Errno.EMFILE);

    /** Without its comments, since every shim and logger has it in its environment. */
    static String script(String name) throws IOException {
        try (InputStream in = ShimLauncher.class.getResourceAsStream(name)) {
            return new String(in.readAllBytes(), UTF_8).replaceAll("(?m)^ *#.*\n", "");
        }
    }

    /** What every host pod needs. */
    static void checkTools(HostTools tools) throws IOException {
        tools.require("setsid", "util-linux");
        LogWriter.check(tools);
    }

    /**
     * If this fails, closing the gate ends the shim, and the workload has not run. A fault of the machine's and not of
     * the pod's is a {@link NotReady}.
     *
     * @param warnings gets what the run has to do without
     */
    RunRecord launch(Launch launch, List<String> warnings) throws IOException {
        try {
            checkTools(host.tools());
            return start(launch, warnings);
        } catch (MissingToolException e) {
            throw new NotReady("CreateContainerError", Failures.describe(e));
        } catch (KernelException e) {
            if (SHORTAGES.contains(e.errno())) {
                throw NotReady.creating(
                        "Failed",
                        "waiting for the machine to have a free pid, memory and descriptors: " + e.getMessage());
            }
            throw e;
        }
    }

    private RunRecord start(Launch launch, List<String> warnings) throws IOException {
        ProcessSpec process = ProcessSpec.of(launch, host.agent());
        HostEdits edits = HostEdits.of(launch.edits(), process.credentials(), host);
        RunFiles files = RunFiles.of(host.folder(), launch.id());
        Optional<RunFiles> copies = records.prepareCopies(launch.id());
        try {
            files.prepare();
        } catch (IOException e) {
            warnings.add("the container's log cannot be written, so its output is lost: " + Failures.describe(e));
        }
        Optional<MountNamespace> namespace = mounts.open(launch, process, edits, files);
        try (Descriptor.Pipe gate = Descriptor.pipe();
                Descriptor.Pipe report = Descriptor.pipe()) {
            Handover handover = handover(launch, process, edits, namespace, files, copies.orElse(files));
            ProcessId shim = spawn(launch, process, handover, namespace, files, gate, report);
            try {
                host.cgroups().attach(host.shims(), shim.pid());
                gate.writeEnd().write("\n");
                List<ProcessId> children = readChildren(report.readEnd());
                ProcessId main = children.get(1);
                host.cgroups().attach(launch.cgroup(), main.pid());
                host.processes().resetAffinity(main);
                if (!host.trySetOomScoreAdj(main, launch.oomScoreAdj())) {
                    warnings.add("oom_score_adj stays above " + launch.oomScoreAdj()
                            + ": lowering it takes CAP_SYS_RESOURCE");
                }
                RunRecord run = new RunRecord(
                        launch.id(),
                        launch.revision(),
                        host.clock().bootId(),
                        host.clock().now(),
                        shim,
                        children.get(0),
                        main,
                        launch.cgroup().toString(),
                        launch.oomScoreAdj(),
                        process,
                        TerminationMessage.of(launch.spec()));
                store(run, copies, warnings);
                gate.writeEnd().write("\n");
                return run;
            } catch (IOException | RuntimeException e) {
                host.processes().onExit(shim, reaped -> {});
                throw e;
            }
        } finally {
            namespace.ifPresent(MountNamespace::close);
        }
    }

    private Handover handover(
            Launch launch,
            ProcessSpec process,
            HostEdits edits,
            Optional<MountNamespace> namespace,
            RunFiles files,
            RunFiles copies)
            throws IOException {
        HostTools tools = host.tools();
        Map<String, String> helpers = new HashMap<>(LogWriter.variables(tools, files, launch.logs()));
        helpers.put("CGLET_SHIM", script("shim.sh"));
        helpers.put("CGLET_COPIES", copies.prefix());
        helpers.put(PRIVILEGES, String.join(" ", process.credentials().setprivOptions()));
        namespace.ifPresent(any -> helpers.put(HostMounts.HELD, "1"));
        Map<String, String> env = process.variables(launch);
        env.putAll(edits.env());
        return Handover.of(tools, process, namespace, env, launch.invocation().argv(), helpers);
    }

    private ProcessId spawn(
            Launch launch,
            ProcessSpec process,
            Handover handover,
            Optional<MountNamespace> namespace,
            RunFiles files,
            Descriptor.Pipe gate,
            Descriptor.Pipe report)
            throws IOException {
        HostTools tools = host.tools();
        // The script is not an argument, which keeps it out of ps. The workload gets a session of its own, so that
        // its "kill 0" spares the shim.
        List<String> argv = new ArrayList<>(
                List.of(tools.sh(), "-c", "eval \"$CGLET_SHIM\"", NAME, tools.require("setsid", "util-linux")));
        argv.addAll(handover.argv());
        try (Descriptor.Pipe output = Descriptor.pipe()) {
            process.credentials().own(output, host.agent());
            Map<Integer, Descriptor> descriptors = new HashMap<>(
                    Map.of(0, gate.readEnd(), 1, report.writeEnd(), 3, output.readEnd(), 4, output.writeEnd()));
            namespace.ifPresent(it -> descriptors.putAll(it.descriptors()));
            MountNamespaces.Start start = () -> host.processes().spawn(argv, handover.variables(), descriptors);
            // The shim stays outside the workload's mounts, which may hide the log's folder or make it read-only.
            ProcessId shim = namespace.isPresent()
                    ? start.run()
                    : messages.startShim(TerminationMessage.of(launch.spec()), files, start);
            report.writeEnd().close();
            return shim;
        }
    }

    /** The logger, then the process that will become the workload. */
    private List<ProcessId> readChildren(Descriptor report) throws IOException {
        List<ProcessId> children = report.readLine(TIMEOUT).stream()
                .filter(line -> line.matches("\\d+ \\d+"))
                .flatMap(line -> Arrays.stream(line.split(" ")))
                .flatMap(pid -> host.processes().identify(Integer.parseInt(pid)).stream())
                .toList();
        if (children.size() != 2) {
            throw new KernelException(Errno.EAGAIN, "fork");
        }
        return children;
    }

    private void store(RunRecord run, Optional<RunFiles> copies, List<String> warnings) {
        try {
            records.store(run, copies);
        } catch (IOException e) {
            warnings.add("cannot save the container's state, so it may be restarted when the agent restarts: "
                    + Failures.describe(e));
        }
    }
}
