package io.cglet.agent.runtime.host;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.agent.base.Io;
import io.cglet.agent.runtime.LogQuery;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SlowLogReaderTest {
    @TempDir
    Path folder;

    private final ByteArrayOutputStream notices = new ByteArrayOutputStream();

    private Path segment(int number) {
        return new RunFiles(folder, 0).segment(number);
    }

    private void append(int number, String text) throws IOException {
        Files.writeString(segment(number), text, StandardOpenOption.CREATE, StandardOpenOption.APPEND);
    }

    /** Each step is what the logger does before one more look of the reader's. */
    private String follow(Io.Task... loggerSteps) throws IOException {
        Deque<Io.Task> steps = new ArrayDeque<>(List.of(loggerSteps));
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        LogReader.copy(
                new RunFiles(folder, 0),
                new LogQuery(OptionalLong.empty(), Optional.empty(), false, Optional.of(notices)),
                Long.MAX_VALUE,
                () -> {
                    Io.run(steps.remove());
                    return !steps.isEmpty();
                },
                out);
        return out.toString(UTF_8);
    }

    @Test
    void whatWasThereWhenItLookedIsDeliveredThoughItIsRemoved() throws IOException {
        append(4, "1\n");
        append(5, "2\n");

        assertThat(follow(() -> Files.delete(segment(4)), () -> {
                    append(5, "3\n");
                    append(6, "4\n");
                    Files.delete(segment(5));
                }))
                .isEqualTo("1\n2\n3\n4\n");
        assertThat(notices.size()).isZero();
    }

    @Test
    void aSegmentThatCameAndWentIsReportedAndJoinsNoTwoLines() throws IOException {
        append(0, "1\n2");

        assertThat(follow(() -> {}, () -> append(2, "9\n"))).isEqualTo("1\n2\n9\n");
        assertThat(notices.toString(UTF_8)).containsOnlyOnce("lines are missing");
    }

    @Test
    void soIsTheFirstOfALogThatWasStillEmpty() throws IOException {
        assertThat(follow(() -> {}, () -> append(1, "9\n"))).isEqualTo("9\n");
        assertThat(notices.toString(UTF_8)).containsOnlyOnce("lines are missing");
    }

    @Test
    void soAreThoseThatALoggerWithoutPidsEmptied() throws IOException {
        append(0, "");
        append(1, "1\n");

        assertThat(follow(() -> {}, () -> {
                    Files.writeString(segment(1), "");
                    append(2, "");
                    append(3, "9\n");
                }))
                .isEqualTo("1\n9\n");
        assertThat(notices.toString(UTF_8)).containsOnlyOnce("lines are missing");
    }
}
