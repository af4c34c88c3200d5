package io.cglet.cgroupfs.systemd;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;

import io.cglet.cgroupfs.linux.Descriptor;
import io.cglet.cgroupfs.linux.Libc;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class NotifierTest {
    @TempDir
    Path folder;

    private static native int bind(int fd, byte[] address, int length);

    @ParameterizedTest
    @ValueSource(strings = {"", "@"})
    void sendsOneDatagramPerMessage(String abstractMark) throws IOException {
        Libc.bind(NotifierTest.class);
        String name = abstractMark + folder.resolve("notify");
        try (Descriptor socket = Datagrams.open()) {
            byte[] address = Datagrams.address(name);
            assertThat(bind(socket.number(), address, address.length)).isZero();
            assertThat(Files.exists(folder.resolve("notify"))).isEqualTo(abstractMark.isEmpty());
            socket.setNonBlocking();

            Notifier notifier = new Notifier(Map.of("NOTIFY_SOCKET", name), 1);
            notifier.ready();
            notifier.status("3 pods\nMAINPID=1");
            notifier.pingWatchdog();
            notifier.reloading();
            notifier.stopping();

            assertThat(receive(socket)).isEqualTo("READY=1");
            assertThat(receive(socket)).isEqualTo("STATUS=3 pods MAINPID=1");
            assertThat(receive(socket)).isEqualTo("WATCHDOG=1");
            assertThat(receive(socket)).matches("RELOADING=1\nMONOTONIC_USEC=\\d+");
            assertThat(receive(socket)).isEqualTo("STOPPING=1");
        }
    }

    @Test
    void doesNothingOutsideAService() {
        Notifier notifier = new Notifier(Map.of("WATCHDOG_USEC", "1000000"), 1);
        assertThatCode(notifier::ready).doesNotThrowAnyException();
        assertThat(notifier.watchdogInterval()).isEmpty();
    }

    @Test
    void theWatchdogIsForTheNamedProcessAlone() {
        Map<String, String> env = Map.of("NOTIFY_SOCKET", "@x", "WATCHDOG_USEC", "30000000", "WATCHDOG_PID", "7");
        assertThat(new Notifier(env, 7).watchdogInterval()).contains(Duration.ofSeconds(15));
        assertThat(new Notifier(env, 8).watchdogInterval()).isEmpty();
    }

    private static String receive(Descriptor socket) throws IOException {
        byte[] buffer = new byte[256];
        return new String(buffer, 0, socket.read(buffer), UTF_8);
    }
}
