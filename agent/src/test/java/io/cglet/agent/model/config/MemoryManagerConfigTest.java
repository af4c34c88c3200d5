package io.cglet.agent.model.config;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.agent.base.Refusal;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class MemoryManagerConfigTest {
    private static ConfigReader.Result read(String text) {
        return ConfigReader.read("config.yaml", text.getBytes(UTF_8));
    }

    @Test
    void theFlagMeansWhatTheFieldDoesAndConfigzShowsIt() throws Refusal {
        ConfigFlag flag = ConfigFlag.all().stream()
                .filter(it -> it.name().equals("--reserved-memory"))
                .findFirst()
                .orElseThrow();

        NodeConfig config = ConfigReader.read(
                        "flags", flag.patches(List.of("0:memory=60Mi,hugepages-2048Ki=2Mi;1:memory=40Mi")))
                .config()
                .orElseThrow();

        assertThat(config.memoryManager().reservedBytes())
                .isEqualTo(Map.of(
                        0, Map.of("memory", 60L << 20, "hugepages-2Mi", 2L << 20), 1, Map.of("memory", 40L << 20)));
        assertThat(read(ConfigDocument.of(config).toString())
                        .config()
                        .orElseThrow()
                        .memoryManager())
                .isEqualTo(config.memoryManager());
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            memoryManagerPolicy: static                                        | must be None or Static
            memoryManagerPolicy: Static                                        | make them equal
            reservedMemory: [{numaNode: -1, limits: {memory: 1Mi}}]            | is not from 0
            reservedMemory: [{numaNode: 0, limits: {cpu: 1}}]                  | is not a kind of memory
            reservedMemory: [{numaNode: 0, limits: {memory: 0}}]               | must be above 0
            reservedMemory: [{limits: {memory: 1Mi}}, {limits: {memory: 1Mi}}] | is reserved twice
            """)
    void whatAKubeletWouldNotStartWithIsNamed(String text, String problem) {
        assertThat(read(text).problems()).singleElement().asString().contains(problem);
    }
}
