package io.cglet.cgroupfs.process;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class CommandTest {
    private static final Duration TIMEOUT = Duration.ofMinutes(1);

    private static Command sh(String script, String value) {
        return new Command(List.of("sh", "-c", script), Map.of("PATH", "/usr/bin:/bin", "VALUE", value));
    }

    @Test
    void passesInputAndGivesBothStreamsAndTheCode() throws IOException {
        assertThat(sh("cat; echo $VALUE >&2; exit 3", "oops").run("in", TIMEOUT))
                .isEqualTo(new Command.Result(3, "in", "oops\n"));
    }

    @Test
    void aFloodOnEitherStreamIsCutAndBlocksNothing() throws IOException {
        Command.Result result = sh("seq 300000 >&2; seq 300000", "").run("", TIMEOUT);

        assertThat(result.code()).isZero();
        assertThat(List.of(result.out().length(), result.err().length())).containsOnly(1 << 20);
    }

    @Test
    void aProgramThatOutlastsItsTimeIsKilledAndReaped(@TempDir Path folder) throws IOException {
        Path pid = folder.resolve("pid");

        assertThatThrownBy(() -> sh("echo $$ >$VALUE; exec sleep 600 >&- 2>&-", pid.toString())
                        .run("", Duration.ofSeconds(2)))
                .hasMessage("sh did not end within 2 s");
        assertThat(Path.of("/proc", Files.readString(pid).strip())).doesNotExist();
    }

    @Test
    void namesAMissingProgram() {
        assertThatThrownBy(() -> new Command(List.of("no-such-tool"), Map.of("PATH", "/bin")).run("", TIMEOUT))
                .hasMessageContaining("cannot start no-such-tool: no such file");
    }

    @Test
    void anyBytesReachAProcessAsTheyAre() throws IOException {
        byte[] bytes = new byte[50_000];
        Random random = new Random(1);
        for (int i = 0; i < bytes.length; i++) {
            bytes[i] = (byte) (1 + random.nextInt(255));
        }

        String printed = sh("printf %s \"$VALUE\"", OsStrings.decode(bytes))
                .run("", TIMEOUT)
                .out();

        assertThat(OsStrings.encode(printed)).isEqualTo(bytes);
        assertThat(OsStrings.isUtf8(printed)).isFalse();
        // The second half of this character's surrogate pair lies in the range of the escapes.
        assertThat(OsStrings.isUtf8("é\uD83D\uDCA9")).isTrue();
    }
}
