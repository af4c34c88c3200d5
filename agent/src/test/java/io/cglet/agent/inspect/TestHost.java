package io.cglet.agent.inspect;

import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.agent.base.StateDir;
import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.Setting;
import io.cglet.cgroupfs.machine.Machine;
import io.cglet.cgroupfs.stats.CgroupReader;
import io.cglet.testing.MachineFolder;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;

/** A machine with 2 CPUs, 1 GiB and no swap, whose files a test writes. */
record TestHost(MachineFolder files) {
    static final long MI = 1 << 20;
    static final Instant NOW = Instant.parse("2025-01-01T12:00:00Z");

    private static final Machine MACHINE =
            new Machine(2, new Bytes(1024 * MI), Bytes.ZERO, new Bytes(4096), 32768, "box", "6.1", "Debian", "amd64");

    TestHost(Path folder, CgroupVersion version) {
        this(new MachineFolder(folder, version));
    }

    MachineFolder.Cgroup cgroup(String path) {
        return files.cgroup(path);
    }

    Host open() throws IOException {
        StateDir state = new StateDir(files.root().resolve("state"));
        return new Host(new Inventory(CgroupReader.below(files.root()), files.root(), state), MACHINE, false);
    }

    List<String> find(String query) throws IOException {
        return Target.find(open(), query, Optional.empty()).stream()
                .map(it -> it.identity().fullName())
                .toList();
    }

    Explanation explain(String query) throws IOException {
        return explain(query, () -> {});
    }

    /** Watches for two seconds, in which {@code meanwhile} happens. */
    Explanation explain(String query, Runnable meanwhile) throws IOException {
        List<Target> targets = Target.find(open(), query, Optional.empty());
        assertThat(targets).hasSize(1);
        AtomicLong nanos = new AtomicLong();
        Explainer examination = new Explainer(targets.get(0), nanos::get);
        meanwhile.run();
        nanos.set(Duration.ofSeconds(2).toNanos());
        return examination.finish(NOW);
    }

    /** The only diagnosis, which must have this code: its subject, summary, evidence and remedy as one text. */
    static String only(Diagnosis.Code code, Explanation explanation) {
        assertThat(explanation.diagnoses()).extracting(Diagnosis::code).containsExactly(code);
        Diagnosis it = explanation.diagnoses().get(0);
        return it.subject() + " " + it.summary() + "\n" + String.join("\n", it.evidence()) + "\n" + it.remedy();
    }

    static Explanation.Value value(Explanation.Section section, Setting setting) {
        return section.values().stream()
                .filter(it -> it.setting() == setting)
                .findFirst()
                .orElseThrow();
    }
}
