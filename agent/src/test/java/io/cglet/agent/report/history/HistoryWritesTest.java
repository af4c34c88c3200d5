package io.cglet.agent.report.history;

import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.agent.base.Folders;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.Workload;
import io.cglet.agent.policy.resources.Amounts;
import io.cglet.agent.report.events.EventLog;
import io.cglet.testing.ManualClock;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Counts what a day of history writes, from the growth of its files, and prints it. */
class HistoryWritesTest {
    private static final long PAGE_BYTES = 4096;

    @ParameterizedTest
    @ValueSource(ints = {10, 110})
    void aDayCostsOneWriteAMinuteAndOneMoreInFive(int containers, @TempDir Path folder) throws IOException {
        ManualClock clock = new ManualClock();
        HistoryWriter writer = new HistoryWriter(folder, new EventLog(clock, "node", event -> {}), clock);
        List<Series> all = IntStream.range(0, containers)
                .mapToObj(i -> new Series(
                        new NamespacedName("default", "storefront-5d9c7b8f6d-" + i),
                        "app",
                        false,
                        new Amounts(250, 256 << 20),
                        new Amounts(1000, 512 << 20),
                        Optional.of(new Workload.Owner("Deployment", "storefront")),
                        Optional.empty()))
                .toList();
        Map<Path, Long> sizes = new HashMap<>();
        long appends = 0;
        long pages = 0;
        for (long i = 0; i < Duration.ofDays(1).dividedBy(Sampler.INTERVAL); i++) {
            clock.advance(Sampler.INTERVAL);
            long now = clock.now().wall().getEpochSecond();
            writer.add(all.stream()
                    .map(it -> new Sample(it, now, 10, 250, 250, 300 << 20, 100, 10, 0))
                    .toList());
            for (Path file : Folders.list(folder)) {
                long size = Files.size(file);
                long before = Objects.requireNonNullElse(sizes.put(file, size), 0L);
                if (size != before) {
                    appends++;
                    pages += (size - 1) / PAGE_BYTES - before / PAGE_BYTES + 1;
                }
            }
        }
        Map<Boolean, Long> bytes = sizes.entrySet().stream()
                .collect(Collectors.partitioningBy(
                        it -> it.getKey().getFileName().toString().startsWith(Resolution.COARSE.prefix()),
                        Collectors.summingLong(Map.Entry::getValue)));
        System.out.printf(
                "%d containers, a day: %d appends, %d KiB fine, %d KiB coarse, %d KiB in whole pages%n",
                containers, appends, bytes.get(false) >> 10, bytes.get(true) >> 10, pages * PAGE_BYTES >> 10);

        assertThat(appends).isEqualTo(24 * 60 + 24 * 12);
        assertThat(15 * bytes.get(true))
                .as("room for two weeks")
                .isLessThan(Resolution.COARSE.maxBytes - Resolution.COARSE.fileBytes());
    }
}
