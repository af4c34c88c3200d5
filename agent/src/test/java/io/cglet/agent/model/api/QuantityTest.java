package io.cglet.agent.model.api;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class QuantityTest {
    @ParameterizedTest
    @CsvSource({
        "1.5, 1500m, 2, 1500",
        "1.5Gi, 1536Mi, 1610612736, 1610612736000",
        "1000m, 1, 1, 1000",
        ".5, 500m, 1, 500",
        "1., 1, 1, 1000",
        "1E3, 1e3, 1000, 1000000",
        "0.5Ki, 512, 512, 512000",
        "100u, 100u, 1, 1",
        "1e-12, 1e-9, 1, 1",
        "Mi, 0, 0, 0",
        "-1k, -1k, -1000, -1000000",
        "1E, 1E, 1000000000000000000, 9223372036854775807",
        "16Ei, 9223372036854775807, 9223372036854775807, 9223372036854775807",
        "1e-999999999999, 1e-9, 1, 1"
    })
    void parsesRoundsAndPrints(String text, String canonical, long value, long millis) {
        Quantity quantity = Quantity.parse(text);

        assertThat(quantity).hasToString(canonical);
        assertThat(quantity.value()).isEqualTo(value);
        assertThat(quantity.millis()).isEqualTo(millis);
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "1K", "1ki", "1MB", "1e1.5", "1 Gi", "1,5", "1e", "--1", "1e999999999"})
    void refuses(String text) {
        assertThatThrownBy(() -> Quantity.parse(text)).isInstanceOf(IllegalArgumentException.class);
    }

    @Test
    void printingKeepsTheValue() {
        Random random = new Random(1);
        List<String> suffixes = List.of("", "n", "m", "k", "G", "E", "Ki", "Gi", "e-4", "e7");
        for (int i = 0; i < 2000; i++) {
            Quantity quantity = Quantity.parse(
                    random.nextInt(5000) + "." + random.nextInt(100) + suffixes.get(random.nextInt(suffixes.size())));

            assertThat(Quantity.parse(quantity.toString())).isEqualTo(quantity).hasSameHashCodeAs(quantity);
        }
    }
}
