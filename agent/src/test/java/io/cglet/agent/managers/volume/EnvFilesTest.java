package io.cglet.agent.managers.volume;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.dataformat.yaml.YAMLMapper;
import io.cglet.agent.model.api.Container;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.runtime.NotReady;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collection;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Variables from files that a container has written, and may have written to do harm. */
class EnvFilesTest {
    @TempDir
    Path folder;

    private Path file;

    @BeforeEach
    void makeVolume() throws IOException {
        file = Files.createDirectory(folder.resolve("volume")).resolve("env");
    }

    private Collection<String> read(boolean optional) throws IOException {
        String pod =
                "{spec: {containers: [{env: [{name: A, valueFrom: {fileKeyRef: {volumeName: v, path: env, key: K, optional: %s}}}]}]}}";
        Container container = Pod.of((ObjectNode) new YAMLMapper().readTree(pod.formatted(optional)))
                .spec()
                .containers()
                .get(0);
        return new EnvFiles(Map.of("v", folder.resolve("volume")))
                .read(container)
                .values();
    }

    static Stream<Arguments> values() {
        return Stream.of(
                Arguments.of("# note\n\n  J='1'\nK='a $b \\n' # note\nK='later'\nbroken", "a $b \\n"),
                Arguments.of("J='\nK='\nK='one\n\n# two'", "one\n\n# two"),
                Arguments.of("K=''", ""),
                Arguments.of("K= # nothing", ""),
                Arguments.of("K='a=é'\r\n", "a=é"));
    }

    @ParameterizedTest
    @MethodSource("values")
    void aValueIsWhatAShellWouldTakeItFor(String text, String value) throws IOException {
        Files.writeString(file, text);

        assertThat(read(false)).containsExactly(value);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "K=hunter2",
                "K=\"hunter2\"",
                "K ='hunter2'",
                "K= 'hunter2'",
                "hunter2",
                "='hunter2'",
                "K='hunter2",
                "K='a'hunter2",
                "K="
            })
    void aMalformedLineIsNamedAndNotQuoted(String line) throws IOException {
        Files.writeString(file, "J='1'\n" + line);

        assertThatThrownBy(() -> read(true))
                .isInstanceOf(NotReady.class)
                .hasMessageContaining("line 2")
                .hasMessageNotContaining("hunter2");
    }

    @Test
    void onlyAnOptionalOneMayBeMissing() throws IOException {
        assertThat(read(true)).isEmpty();
        assertThatThrownBy(() -> read(false)).hasMessageContaining("no such file");

        Files.writeString(file, "J='1'");
        assertThat(read(true)).isEmpty();
        assertThatThrownBy(() -> read(false)).hasMessageContaining("no such key");
    }

    @Test
    void aLinkIsFollowedOnlyWithinTheVolume() throws IOException {
        Files.writeString(file.resolveSibling("inside"), "K='1'");
        Files.createSymbolicLink(file, Path.of("inside"));
        assertThat(read(false)).containsExactly("1");

        Files.delete(file);
        Files.createSymbolicLink(file, Files.writeString(folder.resolve("outside"), "K='1'"));
        assertThatThrownBy(() -> read(true)).hasMessageContaining("not a regular file within the volume");
    }

    @Test
    void aFifoIsNotOpenedAndAHugeFileIsNotRead() throws Exception {
        assertThat(new ProcessBuilder("mkfifo", file.toString()).start().waitFor())
                .isZero();
        assertThatThrownBy(() -> read(true)).hasMessageContaining("not a regular file");

        Files.delete(file);
        Files.write(file, new byte[2 << 20]);
        assertThatThrownBy(() -> read(true)).hasMessageContaining("larger than 1 MiB");
    }
}
