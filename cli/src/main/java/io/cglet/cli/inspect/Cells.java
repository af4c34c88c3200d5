package io.cglet.cli.inspect;

import io.cglet.agent.inspect.CgroupIdentity;
import io.cglet.agent.inspect.Reading;
import io.cglet.agent.inspect.Units;
import io.cglet.cgroupfs.Limit;
import io.cglet.cgroupfs.stats.Pressure;
import io.cglet.cli.render.Text;
import java.util.OptionalDouble;
import java.util.OptionalLong;
import java.util.StringJoiner;

/** A reading's figures as text. A dash stands for what is not counted, or not limited. */
final class Cells {
    static final String NONE = "-";

    private Cells() {}

    static String cpu(Reading reading) {
        return reading.rates().isPresent() ? cores(reading.rates().get().cpuMillis()) : NONE;
    }

    /** At most five characters: {@code 250m}, {@code 1.5}. */
    static String cores(long millis) {
        return millis < 1000 ? Text.millicores(millis) : Units.decimal((double) millis / 1000);
    }

    static String cpuLimit(Reading reading) {
        Limit limit = reading.cpuLimits().millis();
        return limit.isUnlimited() ? NONE : cores(limit.orElse(0));
    }

    static String throttled(Reading reading) {
        OptionalDouble share = throttledShare(reading);
        return share.isPresent() ? Units.percent(share.getAsDouble()) : NONE;
    }

    /** Zero for a cgroup that has a quota and did not run. */
    static OptionalDouble throttledShare(Reading reading) {
        return reading.rates().isEmpty() || reading.cpuLimits().quotaMicros().isUnlimited()
                ? OptionalDouble.empty()
                : OptionalDouble.of(reading.rates().get().throttled().orElse(0));
    }

    static String memory(Reading reading) {
        return reading.workingSet().map(it -> size(it.value())).orElse(NONE);
    }

    static String memoryLimit(Reading reading) {
        Limit limit = reading.memoryMax();
        return limit.isUnlimited() ? NONE : size(limit.orElse(0));
    }

    /** At most six characters: the decimal goes from 100 up. */
    static String size(long bytes) {
        long unit = bytes < 1024 ? 1 : Long.highestOneBit(bytes) >> (63 - Long.numberOfLeadingZeros(bytes)) % 10;
        return Text.bytes(bytes / unit < 100 ? bytes : Math.round((double) bytes / (double) unit) * unit);
    }

    static String tasks(Reading reading) {
        return number(reading.tasks());
    }

    static String number(OptionalLong number) {
        return number.isPresent() ? Long.toString(number.getAsLong()) : NONE;
    }

    static String pidsLimit(Reading reading) {
        return number(reading.pidsMax().value());
    }

    static String outOf(String use, String limit) {
        return limit.equals(NONE) ? use : use + "/" + limit;
    }

    /** For CPU, memory and IO, in whole percent. */
    static String pressure(Reading reading) {
        if (reading.pressure().isEmpty()) {
            return NONE;
        }
        StringJoiner all = new StringJoiner("/");
        for (Pressure.Resource resource : Pressure.Resource.values()) {
            all.add(Long.toString(Math.round(reading.stalled(resource).orElse(0))));
        }
        return all.toString();
    }

    static String io(Reading reading) {
        return reading.rates()
                .map(it -> size(it.readBytesPerSecond()) + "/" + size(it.writtenBytesPerSecond()))
                .orElse(NONE);
    }

    /** Such as {@code podman container}. */
    static String kind(CgroupIdentity identity) {
        return identity.manager() == CgroupIdentity.Manager.UNKNOWN
                ? identity.kind().toString()
                : identity.manager() + " " + identity.kind();
    }
}
