package io.cglet.agent.report.history;

import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.agent.base.Folders;
import io.cglet.agent.base.StateDir;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.Workload;
import io.cglet.agent.policy.resources.Amounts;
import io.cglet.agent.report.events.Event;
import io.cglet.agent.report.events.EventLog;
import io.cglet.agent.report.events.EventStore;
import io.cglet.agent.report.events.OomKill;
import io.cglet.agent.report.events.Subject;
import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.stats.CpuStats;
import io.cglet.cgroupfs.time.Moment;
import io.cglet.testing.ManualClock;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** From a kernel's totals, through the files, to what a reader gets. */
class HistoryTest {
    private static final long MI = 1 << 20;
    private static final CgroupPath POD = CgroupPath.of("/pods/pod1");
    private static final Subject APP = new Subject("Pod", new NamespacedName("default", "web"), "1", "app", false);

    /** One container's totals. */
    private static final class Totals implements Gauges {
        Duration cpu = Duration.ZERO;
        long periods;
        long memoryBytes;

        @Override
        public Optional<CpuStats> cpu(CgroupPath path) {
            return Optional.of(new CpuStats(cpu, cpu, Duration.ZERO, periods, periods / 4, Duration.ZERO));
        }

        @Override
        public Optional<Bytes> workingSet(CgroupPath path) {
            return Optional.of(new Bytes(memoryBytes));
        }

        @Override
        public Optional<HeapSetting> heap(CgroupPath path) {
            return Optional.empty();
        }
    }

    private final ManualClock clock = new ManualClock();
    private final EventLog events = new EventLog(clock, "node", event -> {});
    private final Totals totals = new Totals();
    private Moment startedAt = clock.now();
    private int restarts;
    private StateDir stateDir;
    private Sampler sampler;
    private HistoryWriter writer;

    @BeforeEach
    void open(@TempDir Path folder) throws IOException {
        stateDir = new StateDir(folder);
        Files.createDirectory(stateDir.history());
        var unused = new EventStore(stateDir, events, clock, Runnable::run);
        restartAgent();
    }

    private void restartAgent() {
        sampler = new Sampler(totals);
        writer = new HistoryWriter(stateDir.history(), events, clock);
    }

    private void use(Duration time, long cpuMillis, long memoryMi) {
        for (long i = 0; i < time.dividedBy(Sampler.INTERVAL); i++) {
            clock.advance(Sampler.INTERVAL);
            totals.cpu =
                    totals.cpu.plus(Sampler.INTERVAL.multipliedBy(cpuMillis).dividedBy(1000));
            totals.periods += 100;
            totals.memoryBytes = memoryMi * MI;
            Watched app = new Watched(
                    APP,
                    POD,
                    Optional.of(new Watched.Running(POD.child("app"), Optional.of(startedAt))),
                    restarts,
                    Amounts.NONE,
                    new Amounts(500, 64 * MI),
                    Optional.empty(),
                    Optional.empty());
            writer.add(sampler.sample(List.of(app), clock.now()));
        }
    }

    private List<Sample> read() throws IOException {
        return new History(stateDir)
                .since((pod, owner) -> true, Instant.EPOCH)
                .get(0)
                .samples();
    }

    private long bytesOnDisk() throws IOException {
        return Folders.list(stateDir.history()).stream()
                .mapToLong(file -> file.toFile().length())
                .sum();
    }

    @Test
    void totalsBecomeRatesAcrossARestartOfTheContainer() throws IOException {
        use(Duration.ofSeconds(20), 250, 10);
        totals.cpu = Duration.ZERO;
        totals.periods = 0;
        startedAt = clock.now();
        restarts++;
        use(Duration.ofSeconds(10), 400, 3);
        writer.flushFine();

        assertThat(read())
                .map(it -> List.of(it.cpuMillis(), it.memoryBytes() / MI, it.throttledPercent(), it.restarts()))
                .containsExactly(List.of(250L, 10L, 25L, 0L), List.of(250L, 10L, 25L, 0L), List.of(400L, 3L, 25L, 1L));
    }

    @Test
    void itIsFineForAnHourAndCoarseForTwoWeeksAndStopsGrowing() throws IOException {
        use(Duration.ofDays(2), 100, 10);
        use(Duration.ofSeconds(10), 490, 60);
        use(Duration.ofDays(13), 100, 10);
        long full = bytesOnDisk();
        writer.flushFine();

        List<Sample> samples = read();
        long now = clock.now().wall().getEpochSecond();
        assertThat(samples.stream().filter(it -> it.end() > now - 3600)).hasSize(360);
        assertThat(samples.stream().filter(it -> it.end() < now - 7200)).allMatch(it -> it.seconds() == 300);
        Duration span = Duration.ofSeconds(now - samples.get(0).start());
        assertThat(span).isBetween(Duration.ofDays(14), Duration.ofDays(14).plusHours(13));
        Sample whole = Sample.merged(samples);
        assertThat(whole.seconds()).as("every second once").isEqualTo(span.toSeconds());
        assertThat(List.of(whole.peakCpuMillis(), whole.memoryBytes())).containsExactly(490L, 60 * MI);

        use(Duration.ofDays(3), 100, 10);
        assertThat(bytesOnDisk()).isLessThan(full * 105 / 100);
    }

    @Test
    void aShelfKeepsToItsRoomHoweverManyContainersThereAre() throws IOException {
        Segments fine = new Segments(stateDir.history(), Resolution.FINE);
        for (int minute = 0; minute < 50; minute++) {
            clock.advance(Duration.ofMinutes(1));
            List<Sample> samples = new ArrayList<>();
            for (int i = 0; i < 500; i++) {
                Series series = new Series(
                        new NamespacedName("default", "p".repeat(240) + minute),
                        "c" + i,
                        false,
                        Amounts.NONE,
                        Amounts.NONE,
                        Optional.empty(),
                        Optional.empty());
                samples.add(new Sample(series, clock.now().wall().getEpochSecond(), 10, 1, 1, MI, 0, 0, 0));
            }
            fine.append(samples, clock.now().wall());
        }
        assertThat(bytesOnDisk())
                .isBetween(Resolution.FINE.maxBytes / 2, Resolution.FINE.maxBytes + Resolution.FINE.fileBytes());
        assertThat(fine.read(series -> series.pod().name().endsWith("p49"), Instant.EPOCH))
                .hasSize(500);
    }

    @Test
    void aTornWriteCostsOneMinute() throws IOException {
        use(Duration.ofMinutes(3), 100, 10);
        Path file = Folders.list(stateDir.history()).get(0);
        byte[] whole = Files.readAllBytes(file);
        Files.write(file, Arrays.copyOf(whole, whole.length - 20));
        restartAgent();
        use(Duration.ofMinutes(1), 200, 10);

        // The new agent's first reading is only its baseline.
        assertThat(read().stream()
                        .filter(Sample::isMeasured)
                        .collect(Collectors.groupingBy(Sample::cpuMillis, Collectors.counting())))
                .isEqualTo(Map.of(100L, 12L, 200L, 5L));
    }

    @Test
    void theMinutesBeforeAKillStayFineForDays() throws IOException {
        use(Duration.ofMinutes(30), 100, 10);
        use(Duration.ofSeconds(30), 100, 63);
        events.oomKilled(
                APP, "killed", new OomKill("run", 1, true, Optional.empty(), Optional.empty()), 1, clock.now());
        use(Duration.ofDays(2), 100, 10);

        List<Sample> before =
                new History(stateDir).before(events.kills().get(0)).get(0).samples();
        assertThat(before).hasSize(60).map(it -> it.memoryBytes() / MI).endsWith(10L, 63L, 63L, 63L);
    }

    @Test
    void aClockThatIsSetBackLosesNothing() throws IOException {
        use(Duration.ofMinutes(4), 100, 10);
        clock.stepWallClock(Duration.ofDays(-30));
        use(Duration.ofMinutes(4), 100, 10);
        writer.flushFine();
        assertThat(Sample.merged(read()).seconds()).isEqualTo(480);
    }

    @Test
    void aDiskThatRefusesGetsOneWarningAndIsUsedAgain() throws IOException {
        Files.delete(stateDir.history());
        use(Duration.ofMinutes(3), 100, 10);
        Files.createDirectory(stateDir.history());
        use(Duration.ofMinutes(1), 100, 10);
        assertThat(events.all()).map(Event::count).containsExactly(1);
        assertThat(read()).hasSize(6);
    }

    @Test
    void aFileInTheFirstFormatIsRead() throws IOException {
        try (InputStream sample = getClass().getResourceAsStream("samples-1.txt")) {
            Files.copy(sample, stateDir.history().resolve("fine-001767225600.log"));
        }
        Series series = new Series(
                APP.key(),
                "app",
                false,
                new Amounts(100, 32 * MI),
                new Amounts(500, 64 * MI),
                Optional.of(new Workload.Owner("Deployment", "web")),
                Optional.of(new HeapSetting(HeapSetting.Kind.JVM_FIXED, "-Xmx1g", 1024 * MI)));
        assertThat(read())
                .containsExactly(
                        new Sample(series, 1767225610, 10, 120, 130, 20 * MI, 100, 7, 0),
                        new Sample(series, 1767225620, 9, 220, 230, 30 * MI, 90, 8, 1));
    }
}
