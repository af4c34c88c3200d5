package io.cglet.agent.model.api;

import com.cronutils.model.CronType;
import com.cronutils.model.definition.CronDefinitionBuilder;
import com.cronutils.model.time.ExecutionTime;
import com.cronutils.parser.CronParser;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import java.time.ZonedDateTime;
import java.time.temporal.ChronoUnit;
import java.util.Optional;

/** When a CronJob runs: five cron fields, a name such as {@code @daily}, or {@code @every} and a duration. */
public sealed interface Schedule {
    /** The first time after this one. Empty for a date that never comes, which is a common way to switch a CronJob off. */
    Optional<Instant> after(Instant time, ZoneId zone);

    /** The last time that is not after this one. */
    Optional<Instant> upTo(Instant time, ZoneId zone);

    /**
     * Reads a CronJob's {@code schedule}.
     *
     * @throws IllegalArgumentException if the text is none; the message says what to write
     */
    static Schedule parse(String text) {
        String schedule = text.strip();
        if (schedule.contains("TZ")) {
            throw new IllegalArgumentException("cannot hold TZ or CRON_TZ; set timeZone instead");
        }
        if (schedule.startsWith("@every ")) {
            Duration period =
                    GoDuration.parse(schedule.substring("@every ".length()).strip());
            // A Job is named after its minute.
            return new Every(Math.max(period.toSeconds(), Duration.ofMinutes(1).toSeconds()));
        }
        return Fields.parse(
                switch (schedule) {
                    case "@yearly", "@annually" -> "0 0 1 1 *";
                    case "@monthly" -> "0 0 1 * *";
                    case "@weekly" -> "0 0 * * 0";
                    case "@daily", "@midnight" -> "0 0 * * *";
                    case "@hourly" -> "0 * * * *";
                    default -> schedule.replace('?', '*').replaceAll("\\s+", " ");
                });
    }

    /** Each multiple of a period since 1970. */
    record Every(long seconds) implements Schedule {
        @Override
        public Optional<Instant> after(Instant time, ZoneId zone) {
            return upTo(time.plusSeconds(seconds), zone);
        }

        @Override
        public Optional<Instant> upTo(Instant time, ZoneId zone) {
            return Optional.of(Instant.ofEpochSecond(time.getEpochSecond() / seconds * seconds));
        }
    }

    /** Minute, hour, day of the month, month and day of the week. */
    record Fields(ExecutionTime times) implements Schedule {
        private static final int MAX_LENGTH = 1000;

        private static Fields parse(String text) {
            try {
                if (text.length() > MAX_LENGTH) {
                    throw new IllegalArgumentException("it is longer than " + MAX_LENGTH + " characters");
                }
                CronParser parser = new CronParser(CronDefinitionBuilder.instanceDefinitionFor(CronType.UNIX));
                return new Fields(ExecutionTime.forCron(parser.parse(text)));
            } catch (RuntimeException e) {
                throw new IllegalArgumentException(
                        "is not a cron schedule (" + e.getMessage()
                                + "); write minute, hour, day, month and weekday, as in \"30 2 * * *\"",
                        e);
            }
        }

        @Override
        public Optional<Instant> after(Instant time, ZoneId zone) {
            return times.nextExecution(time.truncatedTo(ChronoUnit.SECONDS).atZone(zone))
                    .map(ZonedDateTime::toInstant);
        }

        @Override
        public Optional<Instant> upTo(Instant time, ZoneId zone) {
            return times.lastExecution(
                            time.truncatedTo(ChronoUnit.MINUTES).plusSeconds(1).atZone(zone))
                    .map(ZonedDateTime::toInstant);
        }
    }
}
