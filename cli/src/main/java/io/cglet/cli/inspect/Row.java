package io.cglet.cli.inspect;

import io.cglet.agent.inspect.Demand;
import io.cglet.agent.inspect.Inventory;
import io.cglet.agent.inspect.Occupant;
import io.cglet.agent.inspect.Rates;
import io.cglet.agent.inspect.Reading;
import io.cglet.cgroupfs.Bytes;
import java.util.List;
import java.util.Locale;
import java.util.OptionalDouble;
import java.util.OptionalInt;

/** A reading, with what its workload asked for and how often it has been restarted. */
record Row(Reading reading, Demand demand, OptionalInt restarts) {
    static List<Row> of(List<Reading> readings, Inventory inventory) {
        return readings.stream()
                .map(it -> new Row(it, inventory.demand(it.occupant()), inventory.restarts(it.occupant())))
                .toList();
    }

    Occupant occupant() {
        return reading.occupant();
    }

    long cpuMillis() {
        return reading.rates().map(Rates::cpuMillis).orElse(0L);
    }

    long memoryBytes() {
        return reading.workingSet().map(Bytes::value).orElse(0L);
    }

    long ioBytesPerSecond() {
        return reading.rates()
                .map(it -> it.readBytesPerSecond() + it.writtenBytesPerSecond())
                .orElse(0L);
    }

    /** The highest of the three percentages. */
    OptionalDouble worstPressure() {
        return reading.pressure().values().stream()
                .mapToDouble(it -> it.some().avg10())
                .max();
    }

    String cpuRequest() {
        return demand.requests().cpuMillis() == 0
                ? Cells.NONE
                : Cells.cores(demand.requests().cpuMillis());
    }

    String restartCount() {
        return restarts.isPresent() ? Integer.toString(restarts.getAsInt()) : Cells.NONE;
    }

    /** Whether its name, kind or path holds the text, in either case. */
    boolean matches(String filter) {
        return (occupant().fullName() + "\n" + Cells.kind(occupant()) + "\n"
                        + occupant().path())
                .toLowerCase(Locale.ROOT)
                .contains(filter.toLowerCase(Locale.ROOT));
    }
}
