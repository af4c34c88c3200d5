package io.cglet.agent.report.events;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.cglet.agent.base.Journal;
import io.cglet.agent.base.StateDir;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.testing.ManualClock;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class EventStoreTest {
    private final ManualClock clock = new ManualClock();
    private StateDir stateDir;
    private EventLog log;
    private EventStore store;

    @BeforeEach
    void open(@TempDir Path folder) throws IOException {
        stateDir = new StateDir(folder);
        restart();
    }

    /** As after kill -9: the last agent writes nothing more. */
    private void restart() throws IOException {
        log = new EventLog(clock, "node", event -> {});
        store = new EventStore(stateDir, log, clock, Runnable::run);
    }

    private static Subject pod(String name) {
        return new Subject("Pod", new NamespacedName("default", name), "uid-" + name, "app", false);
    }

    private void kill(String pod, long ordinal) {
        log.oomKilled(
                pod(pod),
                "killed",
                new OomKill(pod, ordinal, false, Optional.empty(), Optional.empty()),
                1,
                clock.now());
    }

    @Test
    void eventsOutlastACrashAndTheirRepeatsCostOneWriteAMinute() throws IOException {
        kill("web", 1);
        log.warning(pod("web"), "BackOff", "again");
        long size = Files.size(stateDir.events());
        for (int i = 0; i < 5; i++) {
            clock.advance(Duration.ofSeconds(10));
            log.warning(pod("web"), "BackOff", "again");
            store.tick();
        }
        assertThat(stateDir.events()).hasSize(size);
        clock.advance(Duration.ofSeconds(10));
        store.tick();

        List<Event> before = log.all();
        restart();
        assertThat(log.all()).isEqualTo(before).map(Event::count).containsExactly(1, 6);
    }

    @Test
    void aFloodIsBoundedAndPushesOutNeitherAKillNorAnotherPodsEvents() throws IOException {
        kill("quiet", 1);
        log.normal(pod("quiet"), "Started", "once");
        for (int i = 1; i <= 6000; i++) {
            log.warning(pod("noisy"), "Unhealthy", i + "x".repeat(2000));
            if (i % 4 == 0) {
                kill("noisy", i);
            }
        }
        restart();

        assertThat(log.all()).hasSize(Retention.KILLS + Retention.ALIKE + 1);
        assertThat(log.all().stream().filter(it -> it.subject().equals(pod("quiet"))))
                .map(Event::reason)
                .containsExactly("OOMKilled", "Started");
        assertThat(Files.size(stateDir.events())).isLessThan(2 << 20);
    }

    @Test
    void manyPodsTogetherAreBoundedToo() {
        for (int i = 0; i < 3000; i++) {
            log.normal(pod("job-" + i), "Started", "once");
        }
        assertThat(log.all())
                .hasSize(Retention.EVENTS)
                .last()
                .extracting(Event::subject)
                .isEqualTo(pod("job-2999"));
    }

    @Test
    void aWriteTornAtAnyByteCostsOnlyItsOwnEvent() throws IOException {
        kill("web", 1);
        int sound = (int) Files.size(stateDir.events());
        log.normal(pod("web"), "Started", "torn");
        byte[] whole = Files.readAllBytes(stateDir.events());
        for (int length = sound + 1; length < whole.length - 1; length += 13) {
            Files.write(stateDir.events(), Arrays.copyOf(whole, length));
            restart();
            log.normal(pod("web"), "Killing", "later");
            assertThat(EventStore.read(stateDir))
                    .map(it -> it.event().reason())
                    .containsExactly("OOMKilled", "StateWarning", "Killing");
        }
    }

    @Test
    void whatTheDiskRefusesIsWrittenLater() throws IOException {
        Files.createDirectory(stateDir.events());
        kill("web", 1);
        Files.delete(stateDir.events());
        clock.advance(Duration.ofMinutes(1));
        store.tick();
        assertThat(EventStore.read(stateDir))
                .map(it -> it.event().reason())
                .containsExactly("OOMKilled", "StateWarning");
    }

    @Test
    void aFileOfANewerReleaseIsRefused() throws IOException {
        new Journal<>(String.class, 2).append(stateDir.events(), List.of("new"));
        assertThatThrownBy(this::restart).hasMessageContaining("has format 2");
    }

    @Test
    void aFileInTheFirstFormatIsRead() throws IOException {
        try (InputStream sample = getClass().getResourceAsStream("events-1.txt")) {
            Files.copy(sample, stateDir.events());
        }
        restart();
        assertThat(log.all()).map(Event::reason).containsExactly("BackOff", "OOMKilled");
        assertThat(log.all().get(0).count()).isEqualTo(2);
        assertThat(log.kills().get(0).toJson("node").at("/metadata/annotations").properties())
                .map(it -> it.getKey() + "=" + it.getValue().asText())
                .containsExactly(
                        "cglet/oom-kill=process",
                        "cglet/oom-victim=dd",
                        "cglet/oom-pid=42",
                        "cglet/oom-resident-bytes=5000000",
                        "cglet/oom-scope=pod",
                        "cglet/oom-cgroup=/pods/pod1",
                        "cglet/oom-limit-bytes=8388608");
    }
}
