package io.cglet.agent.runtime.host;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.cglet.agent.runtime.Launch;
import io.cglet.agent.runtime.Run;
import io.cglet.agent.state.Failures;
import io.cglet.agent.state.StoredFiles;
import io.cglet.cgroupfs.linux.Descriptor;
import io.cglet.cgroupfs.process.ProcessId;
import java.io.IOException;
import java.io.InputStream;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The agent's side of the start of a shim; {@code shim.sh} is the other. */
final class ShimLauncher {
    private static final Duration PATIENCE = Duration.ofSeconds(30);

    private static final long LEAST_SEGMENT_BYTES = 1024;

    private final Host host;
    private final StoredFiles<RunRecord> records;
    private final String script;

    ShimLauncher(Host host, StoredFiles<RunRecord> records) throws IOException {
        this.host = host;
        this.records = records;
        try (InputStream in = ShimLauncher.class.getResourceAsStream("shim.sh")) {
            this.script = new String(in.readAllBytes(), UTF_8);
        }
    }

    /** If this fails, closing the gate ends the shim, and the workload has not run. */
    Run launch(Launch launch) throws IOException {
        ProcessSpec process = ProcessSpec.of(launch, host.agent());
        RunFiles files = RunFiles.of(host.folder(), launch.id());
        List<String> warnings = new ArrayList<>();
        try {
            files.prepare();
        } catch (IOException e) {
            warnings.add("its output is not kept: " + Failures.describe(e));
        }
        try (Descriptor.Pipe gate = Descriptor.pipe();
                Descriptor.Pipe report = Descriptor.pipe()) {
            ProcessId shim = spawn(launch, process, files, gate, report);
            try {
                host.cgroups().attach(host.shims(), shim.pid());
                gate.writeEnd().write("\n");
                List<ProcessId> children = readChildren(report.readEnd());
                ProcessId main = children.get(1);
                host.cgroups().attach(launch.cgroup(), main.pid());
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
                store(run, files, warnings);
                gate.writeEnd().write("\n");
                return new HostRun(host, run, warnings);
            } catch (IOException e) {
                host.processes().onExit(shim, reaped -> {});
                throw e;
            }
        }
    }

    private ProcessId spawn(
            Launch launch, ProcessSpec process, RunFiles files, Descriptor.Pipe gate, Descriptor.Pipe report)
            throws IOException {
        ProcessSpec.Handover handover = process.handover(launch.invocation().argv(), host.tools());
        Map<String, String> env = new HashMap<>(handover.variables());
        env.put("CGLET_SHIM", script);
        env.put("CGLET_FILES", files.prefix());
        env.put(
                "CGLET_LOG_BYTES",
                Long.toString(Math.max(LEAST_SEGMENT_BYTES, launch.logs().maxBytes())));
        env.put("CGLET_LOG_FILES", Integer.toString(launch.logs().maxFiles()));
        // The script is not an argument, which keeps it out of ps. The workload gets a session of its own, so that
        // its "kill 0" spares the shim.
        List<String> argv = new ArrayList<>(List.of(
                host.tools().sh().toString(),
                "-c",
                "eval \"$CGLET_SHIM\"",
                "cglet-shim",
                host.tools().setsid().toString()));
        argv.addAll(handover.argv());
        try (Descriptor.Pipe output = Descriptor.pipe()) {
            process.credentials().own(output, host.agent());
            ProcessId shim = host.processes()
                    .spawn(
                            argv,
                            env,
                            Map.of(0, gate.readEnd(), 1, report.writeEnd(), 3, output.readEnd(), 4, output.writeEnd()));
            report.writeEnd().close();
            return shim;
        }
    }

    /** The logger, then the process that will become the workload. */
    private List<ProcessId> readChildren(Descriptor report) throws IOException {
        List<ProcessId> children = report.readLine(PATIENCE).stream()
                .filter(line -> line.matches("\\d+ \\d+"))
                .flatMap(line -> Arrays.stream(line.split(" ")))
                .flatMap(pid -> host.processes().identify(Integer.parseInt(pid)).stream())
                .toList();
        if (children.size() != 2) {
            throw new IOException("the shim could not fork; the machine may be out of processes or memory");
        }
        return children;
    }

    private void store(RunRecord run, RunFiles files, List<String> warnings) {
        try {
            records.write(files.recordFile(), run);
        } catch (IOException e) {
            warnings.add("a new agent would have to restart it, as its record is not saved: " + Failures.describe(e));
        }
    }
}
