package io.cglet.agent.runtime.cri;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.agent.base.Io;
import io.cglet.agent.runtime.LogQuery;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.BooleanSupplier;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class CriLogReaderTest {
    @TempDir
    Path folder;

    private static String record(int second, String tag, String text) {
        return "2026-01-01T01:00:%02d.5+01:00 stdout %s %s\n".formatted(second, tag, text);
    }

    private String read(LogQuery query, BooleanSupplier follow) throws IOException {
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        new CriLogReader(new RunLog(folder, 0), query).copy(follow, out);
        return out.toString(UTF_8);
    }

    @Test
    void joinsPartsAcrossRotationsAndSelectsWholeLines() throws IOException {
        Files.writeString(folder.resolve("0.log.9"), record(1, "F", "één") + record(2, "P", "t"));
        Files.writeString(folder.resolve("0.log.10"), record(2, "F", "wo") + record(3, "F", ""));
        Files.writeString(folder.resolve("0.log"), record(4, "F", "a b  c") + "2026-01-01T00:00:05Z stdout F torn");

        assertThat(read(LogQuery.ALL, () -> false)).isEqualTo("één\ntwo\n\na b  c\n");
        assertThat(read(LogQuery.tail(3), () -> false)).isEqualTo("two\n\na b  c\n");
        assertThat(read(LogQuery.tail(0), () -> false)).isEmpty();
        assertThat(read(
                        new LogQuery(OptionalLong.empty(), Optional.of(Instant.parse("2026-01-01T00:00:04Z")), true),
                        () -> false))
                .isEqualTo("2026-01-01T00:00:04.500000000Z a b  c\n");
    }

    @Test
    void aFollowerMissesNothingThatIsWrittenBetweenARenameAndTheReopening() throws IOException {
        Path log = Files.writeString(folder.resolve("0.log"), record(1, "F", "1"));
        Path renamed = folder.resolve("0.log.1");
        Deque<Io.Task> steps = new ArrayDeque<>(List.of(
                () -> {},
                () -> Files.move(log, renamed),
                () -> Files.writeString(renamed, record(2, "F", "2"), StandardOpenOption.APPEND),
                () -> {
                    Files.writeString(renamed, record(3, "F", "3"), StandardOpenOption.APPEND);
                    Files.writeString(log, record(4, "F", "4"));
                }));

        assertThat(read(LogQuery.ALL, () -> {
                    Io.run(steps.remove());
                    return !steps.isEmpty();
                }))
                .isEqualTo("1\n2\n3\n4\n");
    }

    @Test
    void aSlowFollowerGetsTheRestOfItsPartAndIsToldOfThoseThatCameAndWent() throws IOException {
        Path log = Files.writeString(folder.resolve("0.log"), record(1, "F", "1"));
        Deque<Io.Task> steps = new ArrayDeque<>(List.of(() -> {}, () -> {
            Files.writeString(log, record(2, "P", "2"), StandardOpenOption.APPEND);
            Files.delete(log);
            Files.writeString(folder.resolve("0.log.3"), record(3, "F", "8"));
            Files.writeString(log, record(4, "F", "9"));
        }));

        assertThat(read(LogQuery.ALL, () -> {
                    Io.run(steps.remove());
                    return !steps.isEmpty();
                }))
                .matches("1\n2\ncglet: lines are missing here.*\n8\n9\n");
    }
}
