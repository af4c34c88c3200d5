package io.cglet.cgroupfs.process;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class SignalTest {
    @ParameterizedTest
    @CsvSource({
        "SIGHUP,1",
        "SIGIOT,6",
        "SIGKILL,9",
        "SIGUSR2,12",
        "SIGTERM,15",
        "SIGSTKFLT,16",
        "SIGCLD,17",
        "SIGWINCH,28",
        "SIGPOLL,29",
        "SIGSYS,31",
        "SIGRTMIN,34",
        "SIGRTMIN+3,37",
        "SIGRTMIN+15,49",
        "SIGRTMAX-14,50",
        "SIGRTMAX,64"
    })
    void knowsTheNamesOfKubernetes(String name, int number) {
        assertThat(Signal.named(name)).contains(new Signal(number));
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "TERM", "sigterm", "15", "signal 32", "SIGRTMIN+0", "SIGRTMIN+16", "SIGRTMAX-15"})
    void refusesOtherNames(String name) {
        assertThat(Signal.named(name)).isEmpty();
    }
}
