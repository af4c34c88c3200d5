package io.cglet.cgroupfs.watch;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.cglet.cgroupfs.linux.Descriptor;
import io.cglet.cgroupfs.watch.FileChange.Kind;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.Set;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class WatcherTest {
    private final BlockingQueue<Object> seen = new LinkedBlockingQueue<>();
    private Watcher watcher;

    @TempDir
    Path folder;

    @BeforeEach
    void start() throws IOException {
        watcher = new Watcher();
    }

    @AfterEach
    void stop() {
        watcher.close();
    }

    @Test
    void timersFireInOrderUnlessClosed() throws Exception {
        watcher.after(ChronoUnit.FOREVER.getDuration(), () -> seen.add("never"));
        watcher.after(Duration.ZERO, () -> {
            watcher.after(Duration.ofMillis(20), () -> seen.add("closed")).close();
            watcher.after(Duration.ofMillis(-5), () -> seen.add("overdue"));
            watcher.after(Duration.ofMillis(40), () -> seen.add("late"));
        });
        expect("overdue", "late");
    }

    @Test
    void aThrowingCallbackIsReportedAndOthersGoOn() throws Exception {
        RuntimeException bug = new IllegalStateException("bug");
        watcher.after(Duration.ZERO, () -> {
            Thread.currentThread().setUncaughtExceptionHandler((thread, e) -> seen.add(e));
            throw bug;
        });
        watcher.after(Duration.ZERO, () -> seen.add("next"));
        expect(bug, "next");
    }

    @Test
    void callsBackOnlyOnceADescriptorIsReadable() throws Exception {
        try (Descriptor counter = Descriptor.eventfd()) {
            watcher.onReadable(counter, () -> {
                seen.add("readable");
                counter.close();
            });
            watcher.after(Duration.ofMillis(20), () -> seen.add("quiet"));
            expect("quiet");
            counter.increment();
            expect("readable");
            watcher.after(Duration.ofMillis(20), () -> seen.add("quiet"));
            expect("quiet");
        }
    }

    @Test
    void callsBackForAsLongAsThereIsInputAndNotOnceTheWatchIsClosed() throws Exception {
        try (Descriptor.Pipe pipe = Descriptor.pipe()) {
            Watch watch = watcher.onReadable(pipe.readEnd(), () -> seen.add(nextChar(pipe.readEnd())));
            pipe.writeEnd().write("ab");
            expect('a', 'b');
            watch.close();
            pipe.writeEnd().write("c");
            watcher.after(Duration.ofMillis(20), () -> seen.add("quiet"));
            expect("quiet");
            watcher.onReadable(pipe.readEnd(), () -> seen.add(nextChar(pipe.readEnd())));
            expect('c');
        }
    }

    @Test
    void aDescriptorThatEpollRefusesIsStillWatched() throws Exception {
        try (Descriptor file = Descriptor.openForReading(Files.writeString(folder.resolve("plain"), "ab"))) {
            watcher.onReadable(file, () -> seen.add(nextChar(file)));
            expect('a', 'b');
            watcher.close();
        }
    }

    private static char nextChar(Descriptor source) {
        byte[] one = new byte[1];
        try {
            source.read(one);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return (char) one[0];
    }

    @Test
    void tellsEachKindOfChangeInAFolder() throws Exception {
        Path watched = Files.createDirectory(folder.resolve("watched"));
        watcher.onChange(watched, seen::add);
        Files.writeString(watched.resolve("a"), "x", StandardOpenOption.CREATE_NEW);
        Files.move(watched.resolve("a"), watched.resolve("b"));
        Files.setPosixFilePermissions(watched.resolve("b"), Set.of());
        Files.delete(watched.resolve("b"));
        Files.delete(watched);
        expect(
                new FileChange("a", Kind.CREATED),
                new FileChange("a", Kind.MODIFIED),
                new FileChange("a", Kind.CLOSED_AFTER_WRITE),
                new FileChange("a", Kind.REMOVED),
                new FileChange("b", Kind.MOVED_IN),
                new FileChange("b", Kind.ATTRIBUTES),
                new FileChange("b", Kind.REMOVED),
                new FileChange("", Kind.GONE));
    }

    @Test
    void watchesOnOneInodeAreIndependent() throws Exception {
        Watch first = watcher.onChange(folder, change -> seen.add("first " + change.name()));
        watcher.onChange(folder.resolve("."), change -> seen.add("second " + change.name()));
        Files.createDirectory(folder.resolve("a"));
        expect("first a", "second a");
        first.close();
        first.close();
        Files.createDirectory(folder.resolve("b"));
        expect("second b");
    }

    @Test
    void aMissingPathIsAnError() {
        assertThatThrownBy(() -> watcher.onChange(folder.resolve("absent"), seen::add))
                .hasMessageContaining("absent")
                .hasMessageContaining("ENOENT");
    }

    private void expect(Object... events) throws InterruptedException {
        for (Object event : events) {
            assertThat(seen.poll(20, TimeUnit.SECONDS)).isEqualTo(event);
        }
    }
}
