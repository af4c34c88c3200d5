package io.cglet.cgroupfs.stats;

import java.time.Duration;

/**
 * Pressure stall information for one resource.
 *
 * @param some while at least one task waited for it
 * @param full while all that were not idle did; zero where the kernel does not say
 */
public record Pressure(Stall some, Stall full) {
    /** The resources that the kernel reports on. */
    public enum Resource {
        CPU,
        MEMORY,
        IO
    }

    /** The percentage of time lost, averaged over 10, 60 and 300 seconds, and all the time lost so far. */
    public record Stall(double avg10, double avg60, double avg300, Duration total) {
        public static final Stall NONE = new Stall(0, 0, 0, Duration.ZERO);
    }

    static Pressure parse(String text) {
        int full = text.indexOf("full");
        return new Pressure(stall(text), full < 0 ? Stall.NONE : stall(text.substring(full)));
    }

    private static Stall stall(String line) {
        return new Stall(
                Double.parseDouble(Fields.after(line, "avg10=")),
                Double.parseDouble(Fields.after(line, "avg60=")),
                Double.parseDouble(Fields.after(line, "avg300=")),
                Fields.micros(Long.parseLong(Fields.after(line, "total="))));
    }
}
