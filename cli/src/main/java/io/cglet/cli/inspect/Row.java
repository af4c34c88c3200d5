package io.cglet.cli.inspect;

import io.cglet.agent.inspect.CgroupIdentity;
import io.cglet.agent.inspect.Inventory;
import io.cglet.agent.inspect.Rates;
import io.cglet.agent.inspect.Reading;
import io.cglet.agent.inspect.RequestedResources;
import io.cglet.cgroupfs.Bytes;
import java.util.List;
import java.util.Locale;
import java.util.OptionalDouble;
import java.util.OptionalInt;

/** A reading, with what its workload asked for and how often it has been restarted. */
record Row(Reading reading, RequestedResources demand, OptionalInt restarts) {
    static List<Row> of(List<Reading> readings, Inventory inventory) {
        return readings.stream()
                .map(it -> new Row(it, inventory.demand(it.identity()), inventory.restarts(it.identity())))
                .toList();
    }

    CgroupIdentity identity() {
        return reading.identity();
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
        long millis = demand.requests().cpuMillis();
        return millis == 0 ? Cells.NONE : Cells.cores(millis);
    }

    String restartCount() {
        return restarts.isPresent() ? Integer.toString(restarts.getAsInt()) : Cells.NONE;
    }

    /** Whether its name, kind or path holds the text, in either case. */
    boolean matches(String filter) {
        String text = identity().fullName() + "\n" + Cells.kind(identity()) + "\n"
                + identity().path();
        return text.toLowerCase(Locale.ROOT).contains(filter.toLowerCase(Locale.ROOT));
    }
}
