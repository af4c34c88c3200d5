package io.cglet.cli.client;

import io.cglet.agent.model.api.GoDuration;
import java.time.Duration;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.TypeConversionException;

/** Durations on the command line, such as {@code 30s} or {@code 1h30m}. */
public final class DurationConverter implements ITypeConverter<Duration> {
    @Override
    public Duration convert(String text) {
        try {
            Duration duration = GoDuration.parse(text);
            if (!duration.isNegative()) {
                return duration;
            }
        } catch (IllegalArgumentException e) {
            // Said below, in the words of the command line.
        }
        throw new TypeConversionException("\"" + text + "\" is not a duration; write one such as 30s, 5m or 1h30m");
    }
}
