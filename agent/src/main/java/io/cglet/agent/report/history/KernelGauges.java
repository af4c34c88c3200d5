package io.cglet.agent.report.history;

import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.process.Executables;
import io.cglet.cgroupfs.stats.CgroupReader;
import io.cglet.cgroupfs.stats.CpuStats;
import io.cglet.cgroupfs.stats.ProcessReader;
import java.util.Comparator;
import java.util.Optional;
import java.util.function.Function;

/** The figures of real cgroups and their processes. */
record KernelGauges(CgroupReader reader) implements Gauges {
    private static final int MOST_PROCESSES = 16;

    @Override
    public Optional<CpuStats> cpu(CgroupPath path) {
        return reader.cpu(path);
    }

    @Override
    public Optional<Bytes> workingSet(CgroupPath path) {
        return reader.workingSet(path);
    }

    /** Only the largest process counts: a small Go helper or init beside the real workload says nothing of it. */
    @Override
    public Optional<HeapSetting> heap(CgroupPath path) {
        ProcessReader processes = reader.processReader();
        return reader.subtree(path).stream()
                .flatMap(cgroup -> reader.processes(cgroup).stream())
                .limit(MOST_PROCESSES)
                .flatMap(pid -> processes.summary(pid).stream())
                .max(Comparator.comparing(ProcessReader.Summary::resident))
                .flatMap(process -> {
                    Function<String, Optional<String>> variables = name -> processes.variable(process.pid(), name);
                    return Executables.isGo(process.pid())
                            ? Optional.of(HeapSetting.ofGo(variables))
                            : HeapSetting.ofJava(processes.arguments(process.pid()), variables);
                });
    }
}
