package io.cglet.agent.report.metrics;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.machine.Machine;
import io.cglet.cgroupfs.stats.CgroupReader;
import io.cglet.testing.ManualClock;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.atomic.AtomicInteger;

/** A v2 machine as plain files, with one Burstable pod of one container. */
final class SampleNode {
    static final String POD = "/pods/burstable/podu1";
    static final String APP = POD + "/app";
    private static final String PRESSURE = """
            some avg10=1.50 avg60=0.50 avg300=0.10 total=2500000
            full avg10=0.75 avg60=0.25 avg300=0.05 total=1250000
            """;

    final ManualClock clock = new ManualClock();
    final List<MeteredPod> pods = new ArrayList<>();
    final AtomicInteger listings = new AtomicInteger();
    final MeteredNode node;
    volatile boolean loopAnswers = true;
    private final Path root;

    SampleNode(Path root) throws IOException {
        this.root = root;
        Files.createDirectories(root.resolve("proc/self"));
        Files.writeString(root.resolve("proc/self/mountinfo"), "1 0 0:1 / /sys/fs/cgroup rw - cgroup2 cgroup2 rw\n");
        Files.writeString(root.resolve("proc/self/cgroup"), "0::/\n");
        for (String cgroup : List.of("/", "/pods", "/pods/burstable", POD, APP)) {
            useCpu(cgroup, 2_000_000);
            write(cgroup, "cgroup.procs", "");
            write(cgroup, "memory.stat", "anon 1000\nfile 5000\ninactive_file 4000\npgfault 7\npgmajfault 2\n");
            List.of("cpu", "memory", "io").forEach(resource -> write(cgroup, resource + ".pressure", PRESSURE));
        }
        write(APP, "memory.current", "6500");
        write(APP, "memory.max", "8192");
        write(APP, "cpu.weight", "10");
        write(APP, "cpu.max", "50000 100000");
        write(APP, "cgroup.procs", "11\n12\n");
        write(APP, "io.stat", "254:16 rbytes=512 wbytes=1024 rios=1 wios=2 dbytes=0 dios=0\n");
        write("/", "io.stat", "7:0 rbytes=0 wbytes=0 rios=0 wios=0 dbytes=0 dios=0\n");
        pods.add(pod("u1", "web", "nginx"));
        Machine machine =
                new Machine(2, new Bytes(1 << 20), Bytes.ZERO, new Bytes(4096), 1000, "n", "6.1", "Debian", "amd64");
        node = new MeteredNode("n", machine, CgroupReader.below(root), clock, false, () -> {
            listings.incrementAndGet();
            if (!loopAnswers) {
                throw new IOException("the loop does not answer");
            }
            return List.copyOf(pods);
        });
    }

    static MeteredPod pod(String uid, String name, String image) {
        ObjectNode json = JsonNodeFactory.instance.objectNode();
        json.putObject("metadata").put("name", name).put("namespace", "shop").put("uid", uid);
        json.putObject("status").put("qosClass", "Burstable").put("startTime", "2026-01-01T00:00:00Z");
        json.withArray("/status/containerStatuses")
                .addObject()
                .put("name", "app")
                .put("image", image)
                .put("containerID", "host://" + uid + "-app-3")
                .put("restartCount", 3)
                .withObject("/state/running")
                .put("startedAt", "2026-01-01T00:00:10Z");
        return new MeteredPod(
                json, Optional.of(CgroupPath.of(POD)), Map.of("app", CgroupPath.of(APP)), OptionalLong.of(4));
    }

    void useCpu(String cgroup, long totalMicros) {
        write(
                cgroup,
                "cpu.stat",
                "usage_usec " + totalMicros + "\nnr_periods 40\nnr_throttled 10\nthrottled_usec 500000\n");
    }

    private void write(String cgroup, String file, String text) {
        try {
            Files.writeString(
                    Files.createDirectories(root.resolve("sys/fs/cgroup" + cgroup))
                            .resolve(file),
                    text);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
