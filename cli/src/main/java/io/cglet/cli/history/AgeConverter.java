package io.cglet.cli.history;

import io.cglet.cli.client.DurationConverter;
import java.time.Duration;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.TypeConversionException;

/** A duration that may begin with days, such as {@code 7d} or {@code 1d12h}. */
public final class AgeConverter implements ITypeConverter<Duration> {
    private static final Pattern DAYS = Pattern.compile("([0-9]{1,5})d(.*)");

    @Override
    public Duration convert(String text) {
        Matcher days = DAYS.matcher(text);
        try {
            if (!days.matches()) {
                return new DurationConverter().convert(text);
            }
            Duration rest = days.group(2).isEmpty() ? Duration.ZERO : new DurationConverter().convert(days.group(2));
            return rest.plusDays(Long.parseLong(days.group(1)));
        } catch (TypeConversionException e) {
            throw new TypeConversionException("\"" + text + "\" is not a duration; write one such as 10m, 1h30m or 7d");
        }
    }
}
