package io.cglet.agent.model.api;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ScheduleTest {
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            * * * * *        | UTC              | 2026-01-01T00:00:00Z | 2026-01-01T00:00:00Z | 2026-01-01T00:01:00Z
            30 2 * * *       | Asia/Kolkata     | 2026-01-01T00:00:00Z | 2025-12-31T21:00:00Z | 2026-01-01T21:00:00Z
            @weekly          | UTC              | 2026-01-01T00:00:00Z | 2025-12-28T00:00:00Z | 2026-01-04T00:00:00Z
            5/20 9-17 ? * mon-FRI | UTC         | 2026-01-03T12:00:00Z | 2026-01-02T17:45:00Z | 2026-01-05T09:05:00Z
            0 0 13 * 5       | UTC              | 2026-01-10T00:00:00Z | 2026-01-09T00:00:00Z | 2026-01-13T00:00:00Z
            0 0 29 feb *     | UTC              | 2026-01-01T00:00:00Z | 2024-02-29T00:00:00Z | 2028-02-29T00:00:00Z
            0 0 */2 * *      | UTC              | 2026-01-02T12:00:00Z | 2026-01-01T00:00:00Z | 2026-01-03T00:00:00Z
            @every 90m       | UTC              | 2026-01-01T01:00:00Z | 2026-01-01T00:00:00Z | 2026-01-01T01:30:00Z
            0 0 31 2 *       | UTC              | 2026-01-01T00:00:00Z |                      |
            """)
    void findsTheTimesOnEitherSide(String text, ZoneId zone, Instant now, Instant last, Instant next) {
        Schedule schedule = Schedule.parse(text);

        assertThat(schedule.upTo(now, zone)).isEqualTo(Optional.ofNullable(last));
        assertThat(schedule.after(now, zone)).isEqualTo(Optional.ofNullable(next));
    }

    /** A daily time that the clocks skip does not come, and one that they repeat comes once. */
    @ParameterizedTest
    @CsvSource({
        "2026-03-28T12:00:00Z, 30 2 * * *, 2",
        "2026-10-24T12:00:00Z, 30 2 * * *, 3",
        "2026-03-28T12:00:00Z, 0 * * * *, 72",
        "2026-10-24T12:00:00Z, 0 * * * *, 72"
    })
    void followsDaylightSavingTime(Instant from, String text, int runsInThreeDays) {
        Schedule schedule = Schedule.parse(text);
        ZoneId paris = ZoneId.of("Europe/Paris");

        List<Instant> times = Stream.iterate(
                        from,
                        time -> !time.isAfter(from.plus(Duration.ofDays(3))),
                        time -> schedule.after(time, paris).orElseThrow())
                .skip(1)
                .toList();

        assertThat(times)
                .hasSize(runsInThreeDays)
                .allSatisfy(time -> assertThat(schedule.upTo(time, paris)).hasValue(time));
    }
}
