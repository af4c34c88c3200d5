package io.cglet.cgroupfs.process;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class NetworkInterfaceStatsTest {
    @Test
    void eachInterfaceButLoopbackHasItsCounters() {
        String text = """
                Inter-|   Receive                                                |  Transmit
                 face |bytes    packets errs drop fifo frame compressed multicast|bytes    packets errs drop fifo colls carrier compressed
                    lo:      50       1    0    0    0     0          0         0       50       1    0    0    0     0       0          0
                  eth0:12345678901  2    3    4    0     0          0         9        5       6    7    8    0     0       0          0
                """;

        assertThat(NetworkInterfaceStats.parse(text))
                .containsExactly(new NetworkInterfaceStats(
                        "eth0",
                        new NetworkInterfaceStats.Direction(12_345_678_901L, 2, 3, 4),
                        new NetworkInterfaceStats.Direction(5, 6, 7, 8)));
    }
}
