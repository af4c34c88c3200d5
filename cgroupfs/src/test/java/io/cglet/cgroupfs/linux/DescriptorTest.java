package io.cglet.cgroupfs.linux;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.cglet.cgroupfs.linux.Descriptor.Pipe;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class DescriptorTest {
    private static final Duration TIMEOUT = Duration.ofSeconds(20);

    @TempDir
    Path folder;

    @Test
    void openingNeverCreatesAndKeepsTheErrno() {
        Path absent = folder.resolve("absent");
        assertFails(Errno.ENOENT, () -> Descriptor.openForWriting(absent));
        assertFails(Errno.EISDIR, () -> Descriptor.openForWriting(folder));
        assertThat(absent).doesNotExist();
    }

    @Test
    void writesAndReadsMoreThanOneBuffer() throws IOException {
        Path file = Files.createFile(folder.resolve("file"));
        String text = "é€".repeat(5000);
        try (Descriptor out = Descriptor.openForWriting(file);
                Descriptor in = Descriptor.openForReading(file)) {
            out.write(text);
            assertThat(in.readAll()).isEqualTo(text);
        }
    }

    @Test
    void readsLinesOneAtATimeUntilTheEnd() throws IOException {
        try (Pipe pipe = Descriptor.pipe()) {
            assertFails(Errno.EAGAIN, () -> pipe.readEnd().readLine(Duration.ofMillis(10)));
            pipe.writeEnd().write("één\n\nlast");
            pipe.writeEnd().close();
            assertThat(pipe.readEnd().readLine(TIMEOUT)).contains("één");
            assertThat(pipe.readEnd().readLine(TIMEOUT)).contains("");
            assertThat(pipe.readEnd().readLine(TIMEOUT)).contains("last");
            assertThat(pipe.readEnd().readLine(TIMEOUT)).isEmpty();
        }
    }

    @Test
    void pipesReportAnEmptyBufferAndAMissingReader() throws IOException {
        try (Pipe pipe = Descriptor.pipe()) {
            pipe.readEnd().setNonBlocking();
            assertFails(Errno.EAGAIN, () -> pipe.readEnd().read(new byte[1]));
            pipe.readEnd().close();
            assertFails(Errno.EPIPE, () -> pipe.writeEnd().write("x"));
        }
    }

    @Test
    void closingAgainSparesTheNextHolderOfTheNumber() throws IOException {
        Descriptor first = Descriptor.eventfd();
        first.close();
        try (Descriptor second = Descriptor.eventfd()) {
            first.close();
            assertFails(Errno.EBADF, first::increment);
            second.increment();
            second.increment();
            assertThat(second.takeCount()).isEqualTo(2);
            assertThat(second.takeCount()).isZero();
        }
    }

    @Test
    void identityIsTheOwnerOfNewFiles() throws IOException {
        assertThat(Files.getAttribute(Files.createFile(folder.resolve("mine")), "unix:uid"))
                .isEqualTo(Identity.current().uid());
    }

    private static void assertFails(Errno expected, ThrowingCallable call) {
        assertThatThrownBy(call)
                .isInstanceOfSatisfying(
                        KernelException.class, e -> assertThat(e.errno()).isEqualTo(expected));
    }
}
