package io.cglet.agent.runtime.cri;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.cglet.agent.runtime.ContainerEdits;
import io.cglet.agent.runtime.NotReady;
import io.cglet.cgroupfs.CgroupSettings;
import io.cglet.wire.Cri;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class CdiDevicesTest extends CriFixture {
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            1.6.20 | {}                   | false
            1.7.27 | {"enableCDI": false} | false
            1.7.27 | {"enableCDI": true}  | true
            2.1.0  | {}                   | true
            """)
    void aContainerDoesNotStartOnARuntimeThatWouldLeaveOutItsCdiDevices(String version, String config, boolean starts) {
        cri.version = version;
        cri.status = Cri.StatusResponse.newBuilder().putInfo("config", config).build();
        edits = new ContainerEdits(Map.of(), List.of(), List.of(), List.of("example.com/gpu=0"), Map.of());

        Throwable failure = catchThrowable(() -> run(ofImage("app:1", ""), 0, CgroupSettings.DEFAULTS, Map.of()));

        assertThat(Optional.ofNullable(failure)
                        .map(it -> NotReady.in(it).orElseThrow().statusReason().reason()))
                .isEqualTo(starts ? Optional.empty() : Optional.of("CannotEnforce"));
    }
}
