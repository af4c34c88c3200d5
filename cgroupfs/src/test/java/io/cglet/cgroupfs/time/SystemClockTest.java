package io.cglet.cgroupfs.time;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.math.BigDecimal;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;

class SystemClockTest {
    @Test
    void agreesWithProcUptime() throws IOException {
        long before = uptimeMillis();
        long now = new SystemClock().now().bootMillis();
        // The file counts in hundredths of a second.
        assertThat(now).isBetween(before, uptimeMillis() + 10);
    }

    @Test
    void namesTheBootByItsUuid() {
        assertThat(new SystemClock().bootId()).matches("[0-9a-f-]{36}");
    }

    private static long uptimeMillis() throws IOException {
        String seconds = Files.readString(Path.of("/proc/uptime")).split(" ", -1)[0];
        return new BigDecimal(seconds).movePointRight(3).longValue();
    }
}
