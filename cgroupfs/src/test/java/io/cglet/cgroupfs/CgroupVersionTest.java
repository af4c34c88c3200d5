package io.cglet.cgroupfs;

import static io.cglet.cgroupfs.CgroupSettings.DEFAULTS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

class CgroupVersionTest {
    @ParameterizedTest
    @CsvSource({
        "0,1,1",
        "10,1,4",
        "102,4,17",
        "256,10,35",
        "512,20,59",
        "1024,39,100",
        "2048,79,174",
        "4096,157,303",
        "16384,625,942",
        "999999,10000,10000"
    })
    void turnsSharesIntoWeights(long shares, int linear, int quadratic) {
        assertThat(WeightCurve.LINEAR.weight(new CpuShares(shares))).isEqualTo(linear);
        assertThat(WeightCurve.QUADRATIC.weight(new CpuShares(shares))).isEqualTo(quadratic);
    }

    @ParameterizedTest
    @CsvSource({
        "V2, 4096, 100000000, memory.max, 99999744",
        "V2, 65536, 100000000, memory.max, 99942400",
        "V2, 4096, 1, memory.max, 0",
        "V2, 4096, 9223372036854775807, memory.max, max",
        "V1, 4096, 100000000, memory.memsw.limit_in_bytes, 99999744",
        "V1, 4096, 9223372036854775807, memory.limit_in_bytes, 9223372036854771712",
        "V1, 65536, 9223372036854775807, memory.memsw.limit_in_bytes, 9223372036854710272"
    })
    void roundsMemoryToPages(CgroupVersion version, long page, long limit, String file, String text) {
        assertThat(version.render(DEFAULTS.withMemoryMax(Limit.of(limit)).withSwapMax(Limit.of(0)), new Bytes(page)))
                .extracting("file", "text")
                .contains(tuple(file, text));
    }

    @ParameterizedTest
    @EnumSource(CgroupVersion.class)
    void marksOnlyTheDefaultsAsSuch(CgroupVersion version) {
        assertThat(version.render(DEFAULTS.withPidsMax(Limit.of(7)), new Bytes(4096)))
                .filteredOn(value -> !value.isDefault())
                .containsExactly(new ControlValue(Setting.PIDS_MAX, "pids.max", "7", false));
    }
}
