package io.cglet.agent.pods;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.cglet.agent.base.Json;
import io.cglet.agent.model.api.GoDuration;
import io.cglet.agent.model.api.PodAnnotations;
import io.cglet.agent.model.api.Quantity;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Seeded mutations of good input are taken, or refused in the parser's own words. */
class ParserFuzzTest {
    private static final List<String> PIECES = List.of(
            "",
            " ",
            "-",
            "+",
            ".",
            ",",
            ";",
            "=",
            "e",
            "E99999999999",
            "9223372036854775807",
            "99999999999999999999",
            "0",
            "%",
            "Ei",
            "n",
            "\0",
            "\n",
            "٣",
            "null",
            "[",
            "{}",
            "\"");

    private static String mutate(String good, Random random) {
        String text = good;
        for (int edits = 1 + random.nextInt(3); edits > 0; edits--) {
            int from = random.nextInt(text.length() + 1);
            int to = Math.min(text.length(), from + random.nextInt(4));
            text = text.substring(0, from) + PIECES.get(random.nextInt(PIECES.size())) + text.substring(to);
        }
        return text;
    }

    private static Object parse(String what, String text) {
        return switch (what) {
            case "quantity" -> Quantity.parse(text).toString();
            case "duration" -> GoDuration.format(GoDuration.parse(text));
            default -> PodAnnotations.of(Map.of(what, text));
        };
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            quantity        | 1.5Gi
            quantity        | 12e3
            duration        | 1h2m3.5s
            cglet/pids      | 128
            cglet/io        | /var rbps=1Mi wiops=100
            cglet/cpu-burst | 50%
            cglet/backoff   | initial=1s max=1m reset=10m
            """)
    void aValueIsTakenOrRefusedWithAReason(String what, String good) {
        assertThat(parse(what, good)).isNotNull();
        Random random = new Random(good.hashCode());
        for (int round = 0; round < 5000; round++) {
            String text = mutate(good, random);
            Throwable refusal = catchThrowable(() -> parse(what, text));
            if (refusal != null) {
                // Not a NumberFormatException, whose words are the JDK's.
                assertThat(refusal).as("%s: %s", what, text).isExactlyInstanceOf(IllegalArgumentException.class);
            }
        }
    }

    @Test
    void aPodsStateIsReadOrSetAsideWithAWarning(@TempDir Path folder) throws IOException {
        String good;
        try (InputStream sample = getClass().getResourceAsStream("pod-state-1.json")) {
            good = Json.MAPPER.readTree(sample).get("data").toString();
        }
        Random random = new Random(1);
        for (int round = 0; round < 1500; round++) {
            String text = "{\"version\": 1, \"data\": " + mutate(good, random) + "}";
            Files.writeString(folder.resolve("pod.json"), text);
            List<String> warnings = new ArrayList<>();

            assertThat(new CheckpointFiles(folder, Runnable::run, warnings::add)
                                    .load()
                                    .size()
                            + warnings.size())
                    .as(text)
                    .isOne();
        }
    }
}
