package io.cglet.cgroupfs;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class CgroupPathTest {
    @ParameterizedTest
    @ValueSource(strings = {"", ".", "..", "a/b", "a\nb", "a\0b"})
    void refusesANameThatIsNotOneStepDown(String name) {
        assertThatThrownBy(() -> CgroupPath.ROOT.child(name)).isInstanceOf(IllegalArgumentException.class);
    }

    @ParameterizedTest
    @CsvSource({"/a/b, /a, true", "/a, /a, true", "/a, /, true", "/ab, /a, false", "/a, /a/b, false"})
    void comparesWholeNames(String path, String ancestor, boolean within) {
        assertThat(CgroupPath.of(path).startsWith(CgroupPath.of(ancestor))).isEqualTo(within);
        assertThat(CgroupPath.of(path)).hasToString(path);
    }
}
