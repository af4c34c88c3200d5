package io.cglet.agent.model.api;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.time.Duration;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class GoDurationTest {
    @ParameterizedTest
    @CsvSource({
        "80s, 1m20s",
        "5m, 5m0s",
        "1.5h, 1h30m0s",
        "0, 0s",
        ".5s, 500ms",
        "1500us, 1.5ms",
        "-1s1ms, -1.001s",
        "7ns, 7ns"
    })
    void parsesAndFormatsAsGoDoes(String text, String formatted) {
        assertThat(GoDuration.format(GoDuration.parse(text))).isEqualTo(formatted);
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "30", "1d", "s", "1s ", "-", "9999999h"})
    void refuses(String text) {
        assertThatThrownBy(() -> GoDuration.parse(text)).isInstanceOf(IllegalArgumentException.class);
    }

    @Test
    void formattingKeepsTheValue() {
        Random random = new Random(1);
        for (int i = 0; i < 2000; i++) {
            Duration duration = Duration.ofNanos(random.nextLong() >> random.nextInt(64));

            assertThat(GoDuration.parse(GoDuration.format(duration))).isEqualTo(duration);
        }
    }
}
