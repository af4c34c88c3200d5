package io.cglet.testing.subtree;

import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.CgroupSettings;
import io.cglet.cgroupfs.CgroupTarget;
import io.cglet.cgroupfs.Convergence;
import io.cglet.cgroupfs.CpuShares;
import io.cglet.cgroupfs.Limit;
import io.cglet.cgroupfs.WeightCurve;
import io.cglet.cgroupfs.process.ProcessId;
import io.cglet.cgroupfs.process.Processes;
import io.cglet.cgroupfs.subtree.Subtree;
import io.cglet.cgroupfs.subtree.Subtrees;
import io.cglet.cgroupfs.watch.Watcher;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/**
 * A stand-in for the agent, for claims that depend on who and where the process is. Its arguments are a state folder
 * and steps: {@code start} a limited process, {@code list} those that exist, {@code release}.
 */
public final class Claimer {
    private static final Limit MEMORY = Limit.of(32 << 20);

    private Claimer() {}

    public static void main(String[] args) {
        try (Watcher watcher = new Watcher()) {
            Subtree subtree = Subtrees.claim(Path.of(args[0]), watcher);
            subtree.protect(new CpuShares(2048), WeightCurve.LINEAR, new Bytes(1 << 20), Bytes.ZERO);
            System.out.println("claimed " + subtree.description());
            System.out.println(subtree.ancestorLimits());
            CgroupPath pod = subtree.root().child("pod");
            for (String step : List.of(args).subList(1, args.length)) {
                switch (step) {
                    case "start" ->
                        System.out.println("started "
                                + start(subtree, pod, new Processes(watcher)).pid());
                    case "list" ->
                        System.out.println("found " + subtree.cgroups().processes(pod));
                    case "release" -> subtree.release();
                    default -> throw new IllegalArgumentException(step);
                }
            }
        } catch (IOException e) {
            System.out.println(e.getMessage());
        }
    }

    static ProcessId start(Subtree subtree, CgroupPath pod, Processes processes) throws IOException {
        CgroupSettings limits = CgroupSettings.DEFAULTS.withMemoryMax(MEMORY).withCpuQuotaMicros(Limit.of(20_000));
        Convergence result = subtree.cgroups().converge(List.of(new CgroupTarget(pod, limits)));
        if (!result.failures().isEmpty()) {
            throw new IOException(result.failures().toString());
        }
        ProcessId process = processes.spawn(List.of("/bin/sleep", "600"), Map.of(), Map.of());
        processes.onExit(process, status -> {});
        subtree.cgroups().attach(pod, process.pid());
        return process;
    }
}
