package io.cglet.agent.runtime.cri;

import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.CpuShares;
import io.cglet.cgroupfs.WeightCurve;
import io.cglet.cgroupfs.stats.CgroupReader;
import java.util.stream.Stream;

/** CRI carries shares, and the OCI runtime chooses the weight for them. Only the cgroup shows which curve it took. */
final class RuntimeWeight {
    private RuntimeWeight() {}

    /** Call it when the runtime has written these shares. Under systemd, crun has a second cgroup one level down. */
    static CriRunRecord observed(CriRunRecord run, CpuShares shares, CgroupReader reader) {
        int quadratic = WeightCurve.QUADRATIC.weight(shares);
        boolean seen = reader.version() == CgroupVersion.V2
                && quadratic != WeightCurve.LINEAR.weight(shares)
                && Stream.of(run.cgroup().child("container"), run.cgroup())
                        .filter(reader::exists)
                        .findFirst()
                        .filter(leaf -> reader.cpuLimits(leaf).weight().orElse(0) == quadratic)
                        .isPresent();
        return seen ? run.withQuadraticWeight() : run;
    }
}
