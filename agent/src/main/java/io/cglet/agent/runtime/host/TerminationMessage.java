package io.cglet.agent.runtime.host;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.cglet.agent.api.Container;
import io.cglet.agent.state.Failures;
import io.cglet.cgroupfs.time.Moment;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;

/**
 * Where a container's last words are looked for. A host process has no file system of its own, so {@code path} is a
 * path on the machine, which others may write too.
 */
record TerminationMessage(String path, boolean fallBackToLog) {
    private static final int MAX_FILE_BYTES = 4096;
    private static final int MAX_LOG_BYTES = 2048;
    private static final int MAX_LOG_LINES = 80;
    private static final String SHARED_DEFAULT = "/dev/termination-log";

    /** File times come from a coarser clock than the agent's. */
    private static final Duration CLOCK_SLACK = Duration.ofMillis(50);

    static TerminationMessage of(Container spec) {
        return new TerminationMessage(
                spec.terminationMessagePath(),
                spec.terminationMessagePolicy() == Container.TerminationMessagePolicy.FALLBACK_TO_LOGS_ON_ERROR);
    }

    String read(RunRecord run, RunFiles files, Moment finishedAt, boolean failed) {
        try {
            String written = readFile(run, finishedAt);
            if (!written.isEmpty() || !fallBackToLog || !failed) {
                return written;
            }
            ByteArrayOutputStream tail = new ByteArrayOutputStream();
            new LogReader(files).tail(MAX_LOG_LINES, MAX_LOG_BYTES).copy(() -> false, tail);
            return tail.toString(UTF_8);
        } catch (IOException | InvalidPathException e) {
            return "cannot read the termination message: " + Failures.describe(e);
        }
    }

    /** Takes only a plain file that the container's user wrote in this run: the agent may read what the pod may not. */
    private String readFile(RunRecord run, Moment finishedAt) throws IOException {
        Path file = Path.of(run.process().workingDir()).resolve(path);
        if (!Files.isRegularFile(file, LinkOption.NOFOLLOW_LINKS)) {
            return "";
        }
        // Every pod shares the default path, so there only what was written on the way out counts as this one's.
        Moment earliest = path.equals(SHARED_DEFAULT)
                ? Moment.later(run.startedAt(), finishedAt.plus(Duration.ofSeconds(-2)))
                : run.startedAt();
        Instant written =
                Files.getLastModifiedTime(file, LinkOption.NOFOLLOW_LINKS).toInstant();
        int owner = (Integer) Files.getAttribute(file, "unix:uid", LinkOption.NOFOLLOW_LINKS);
        if (owner != run.process().credentials().uid()
                || written.plus(CLOCK_SLACK).isBefore(earliest.wall())) {
            return "";
        }
        try (InputStream in = Files.newInputStream(file, LinkOption.NOFOLLOW_LINKS)) {
            return new String(in.readNBytes(MAX_FILE_BYTES), UTF_8);
        }
    }
}
