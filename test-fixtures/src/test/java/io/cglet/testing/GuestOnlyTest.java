package io.cglet.testing;

import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import org.junit.jupiter.api.Test;

class GuestOnlyTest {
    @Test
    void onlyTheExactMarkerLetsKernelTestsRun() {
        assertThatCode(() -> GuestOnly.requireGuest("quiet cglet.guest=1\n")).doesNotThrowAnyException();
        assertThatThrownBy(() -> GuestOnly.requireGuest("quiet cglet.guest=10\n"))
                .hasMessageContaining("test-fixtures/guest/test");
    }
}
