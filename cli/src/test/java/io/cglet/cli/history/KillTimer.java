package io.cglet.cli.history;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.cglet.testing.Guest;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;

/** Times the next OOM kill, from the kernel's own stamp on its log line to the last write of a file. */
final class KillTimer {
    private static final String MARK = "cglet-test-mark";

    private final Instant markedAt;

    /** A line of our own ties the log's clock to the wall clock. */
    KillTimer() throws IOException {
        try (OutputStream log = new FileOutputStream("/dev/kmsg")) {
            byte[] line = (MARK + "\n").getBytes(UTF_8);
            markedAt = Instant.now();
            log.write(line);
        }
    }

    /** An upper bound, if the file has been written again since. Its time is that of the last tick, up to 4 ms early. */
    Duration until(Path file) throws Exception {
        Instant writtenAt = Files.getLastModifiedTime(file).toInstant();
        double seconds = Double.parseDouble(Guest.sh("""
                dmesg | tr -d '[]' | awk -v mark="$1" '
                    $2 == mark { at = $1; killed = 0 }
                    /Killed process/ && !killed { killed = $1 }
                    END { print killed - at }'
                """, MARK));
        return Duration.between(markedAt.plusNanos((long) (seconds * 1e9)), writtenAt);
    }
}
