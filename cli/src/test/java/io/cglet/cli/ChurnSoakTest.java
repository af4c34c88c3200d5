package io.cglet.cli;

import static io.cglet.cli.SimulatedNode.pod;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.agent.base.Folders;
import io.cglet.agent.base.StateDir;
import io.cglet.testing.Await;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.locks.LockSupport;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** An agent that has run a thousand short pods holds no more than it did before them. */
@Tag("soak")
class ChurnSoakTest {
    private static final int BATCH = 100;

    /** Enough to fill the bounded event log, which is part of the warm level. */
    private static final int WARM_UP_BATCHES = 8;

    private record Level(long threads, long openFiles, long children, long liveHeapBytes) {}

    @Test
    void threadsFilesAndHeapReturnToTheirWarmLevel(@TempDir Path folder) throws IOException {
        try (SimulatedNode node = new SimulatedNode(folder)) {
            Process daemon = node.start("daemon");
            churn(node, 0, WARM_UP_BATCHES);
            Level warm = idleLevel(daemon);
            churn(node, WARM_UP_BATCHES, WARM_UP_BATCHES + 1000 / BATCH);
            Level after = idleLevel(daemon);

            System.out.println("warm: " + warm + "\nafter 1,000 pods: " + after);
            assertThat(after.threads()).isLessThanOrEqualTo(warm.threads() + 1);
            assertThat(after.openFiles()).isLessThanOrEqualTo(warm.openFiles() + 1);
            assertThat(after.children()).isZero();
            assertThat(after.liveHeapBytes()).isLessThan(warm.liveHeapBytes() + 400_000);
            assertThat(new StateDir(node.state).containers()).isEmptyDirectory();
        }
    }

    private static void churn(SimulatedNode node, int fromBatch, int toBatch) throws IOException {
        for (int batch = fromBatch; batch < toBatch; batch++) {
            Path file = node.write(
                    "batch",
                    IntStream.range(batch * BATCH, (batch + 1) * BATCH)
                            .mapToObj(i -> pod(
                                    "short-" + i,
                                    "echo done",
                                    "restartPolicy: Never",
                                    "lifecycle: {postStart: {exec: {command: ['true']}}}"))
                            .collect(Collectors.joining("---\n")));
            Await.until(() -> assertThat(node.cglet("get", "pods")
                            .out()
                            .lines()
                            .filter(line -> line.matches(".* (Completed|Error) .*")))
                    .hasSize(BATCH));
            Files.delete(file);
            Await.until(() -> assertThat(node.cglet("get", "pods").out()).isEmpty());
        }
    }

    /** Waits out the pools' idle time first. */
    private static Level idleLevel(Process daemon) throws IOException {
        LockSupport.parkNanos(Duration.ofSeconds(15).toNanos());
        Path proc = Path.of("/proc/" + daemon.pid());
        Process histogram = new ProcessBuilder(
                        Path.of(System.getProperty("java.home"), "bin", "jcmd").toString(),
                        Long.toString(daemon.pid()),
                        "GC.class_histogram")
                .start();
        Matcher total = Pattern.compile("Total +\\d+ +(\\d+)")
                .matcher(new String(histogram.getInputStream().readAllBytes(), UTF_8));
        assertThat(total.find()).isTrue();
        return new Level(
                Folders.list(proc.resolve("task")).size(),
                Folders.list(proc.resolve("fd")).size(),
                daemon.children().count(),
                Long.parseLong(total.group(1)));
    }
}
