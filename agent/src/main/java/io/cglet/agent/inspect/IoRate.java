package io.cglet.agent.inspect;

import io.cglet.cgroupfs.IoLimit;
import io.cglet.cgroupfs.Limit;
import io.cglet.cgroupfs.stats.IoStats;

/** The four things that an IO limit can limit. */
enum IoRate {
    READ_BYTES,
    WRITTEN_BYTES,
    READS,
    WRITES;

    Limit limit(IoLimit limit) {
        return switch (this) {
            case READ_BYTES -> limit.rbps();
            case WRITTEN_BYTES -> limit.wbps();
            case READS -> limit.riops();
            case WRITES -> limit.wiops();
        };
    }

    long count(IoStats stats) {
        return switch (this) {
            case READ_BYTES -> stats.readBytes();
            case WRITTEN_BYTES -> stats.writtenBytes();
            case READS -> stats.reads();
            case WRITES -> stats.writes();
        };
    }

    String amount(long perSecond) {
        return (this == READS || this == WRITES ? perSecond + " operations" : Units.bytes(perSecond)) + "/s";
    }

    String describe(long perSecond) {
        return (this == READ_BYTES || this == READS ? "reads " : "writes ") + amount(perSecond);
    }
}
