package io.cglet.cli.render;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TextTest {
    @ParameterizedTest
    @CsvSource({"0, 0", "1023, 1023", "1536, 1.5Ki", "67108864, 64Mi", "9223372036854775807, 8Ei"})
    void bytesTakeTheLargestUnit(long bytes, String expected) {
        assertThat(Text.bytes(bytes)).isEqualTo(expected);
    }

    @ParameterizedTest
    @CsvSource({"-5, 0s", "119, 119s", "200, 3m20s", "7200, 2h", "187200, 2d4h"})
    void agesTakeTheTwoLargestUnits(long seconds, String expected) {
        assertThat(Text.age(Duration.ofSeconds(seconds))).isEqualTo(expected);
    }

    @Test
    void logsOnATerminalKeepTheirTextAndLoseTheirControlCodes() throws IOException {
        ByteArrayOutputStream screen = new ByteArrayOutputStream();
        EscapingOutput tame = new EscapingOutput(screen);
        for (byte b : "£é\t\033[2J\u009b1m\rover\r\n".getBytes(UTF_8)) {
            tame.write(b);
        }

        assertThat(screen.toString(UTF_8)).isEqualTo("£é\t\\u001b[2J\\u009b1m\\u000dover\n");
    }
}
