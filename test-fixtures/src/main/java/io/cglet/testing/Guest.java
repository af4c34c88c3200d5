package io.cglet.testing;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;

/** The virtual machine as its administrator sees it. Only for tests marked {@code RealKernel}. */
public final class Guest {
    private Guest() {}

    public static Path checkout() {
        return Path.of(Objects.requireNonNull(
                System.getProperty("cglet.checkout"), "run this test with test-fixtures/guest/test"));
    }

    /** The launcher at the top of the checkout. */
    public static String cglet() {
        return checkout().resolve("cglet").toString();
    }

    public static boolean isV2() {
        return Files.exists(Path.of("/sys/fs/cgroup/cgroup.controllers"));
    }

    /** Both output streams of a script that must succeed. The arguments are its $1, $2 and so on. */
    public static String sh(String script, Object... arguments) throws IOException, InterruptedException {
        List<String> command = new ArrayList<>(List.of("sh", "-ec", script, "sh"));
        for (Object argument : arguments) {
            command.add(argument.toString());
        }
        Process process = new ProcessBuilder(command).redirectErrorStream(true).start();
        process.getOutputStream().close();
        String output = new String(process.getInputStream().readAllBytes(), UTF_8).strip();
        assertThat(process.waitFor()).as("%s%n%s", script, output).isZero();
        return output;
    }

    /**
     * What find(1) prints of the cgroups that an expression picks, sorted. systemd removes other units' cgroups at any
     * time, and -ignore_readdir_race does not cover a folder that goes just before it is opened.
     */
    public static String findCgroups(String expression) throws IOException, InterruptedException {
        return sh("LC_ALL=C find /sys/fs/cgroup -type d " + expression + " 2>&1 | sed '/: No such file/d' | sort");
    }

    /** The answer of a server on the guest's loopback, which must succeed. */
    public static String get(int port, String route) throws IOException, InterruptedException {
        return sh("curl -fsS \"http://127.0.0.1:$1$2\"", port, route);
    }
}
