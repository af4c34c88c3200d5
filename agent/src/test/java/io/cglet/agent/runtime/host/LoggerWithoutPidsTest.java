package io.cglet.agent.runtime.host;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.cglet.agent.model.config.NodeConfig;
import io.cglet.cgroupfs.linux.Identity;
import io.cglet.testing.Await;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** RLIMIT_NPROC stands in for a machine that is out of pids. Root ignores it, and so gives way to another user. */
class LoggerWithoutPidsTest {
    private static final List<String> AS_USER = Identity.current().isRoot()
            ? List.of("setpriv", "--reuid=61234", "--regid=61234", "--clear-groups")
            : List.of();

    @TempDir
    Path folder;

    private static ProcessBuilder asUser(String... command) {
        return new ProcessBuilder(
                Stream.concat(AS_USER.stream(), Stream.of(command)).toList());
    }

    private static byte[] lines(int from, int to) {
        return IntStream.rangeClosed(from, to)
                .mapToObj(i -> "  " + i + " \\n%s é\n")
                .collect(Collectors.joining())
                .getBytes(UTF_8);
    }

    private static String kept(RunFiles files) throws IOException {
        List<String> segments = new ArrayList<>();
        for (Path segment : files.segments().values()) {
            segments.add(new String(Files.readAllBytes(segment), UTF_8));
        }
        return String.join("", segments);
    }

    @ParameterizedTest
    @ValueSource(strings = {"dash", "busybox"})
    void losesNoLineKeepsItsBoundAndGoesBackToDd(String shell) throws Exception {
        HostTools tools = HostTools.ofThisMachine();
        assumeTrue(Stream.of(shell, "prlimit", "setpriv")
                .allMatch(it -> tools.find(it).isPresent()));
        Files.setPosixFilePermissions(folder, PosixFilePermissions.fromString("rwxrwxrwx"));
        Path sh = Files.createSymbolicLink(folder.resolve("sh"), Path.of(tools.require(shell, shell)));
        RunFiles files = new RunFiles(folder, 0);
        ProcessBuilder builder = asUser("prlimit", "--nproc=1:", sh.toString(), "-c", "eval \"$CGLET_LOGGER\"");
        builder.environment().clear();
        builder.environment().putAll(LogWriter.variables(tools, files, new NodeConfig.ContainerLogs(20_000, 3)));
        builder.environment().put("CGLET_SH", sh.toString());
        Process logger = builder.redirectError(ProcessBuilder.Redirect.DISCARD).start();

        try (OutputStream input = logger.getOutputStream()) {
            input.write(lines(1, 20_000));
            input.flush();
            Await.until(() -> assertThat(kept(files)).contains(" 20000 "));
            assertThat(kept(files).length()).isBetween(30_000, 60_000);
            assertThat(new String(lines(1, 20_000), UTF_8)).endsWith(kept(files));

            String restore =
                    "prlimit --pid " + logger.pid() + " --nproc=$(prlimit --nproc --noheadings --raw -o HARD):";
            assertThat(asUser("sh", "-c", restore).start().waitFor()).isZero();
            Await.until(() -> {
                input.write("a\0b\n".getBytes(UTF_8));
                input.flush();
                assertThat(kept(files)).contains("a\0b\n");
            });
            input.write("no newline".getBytes(UTF_8));
        }

        assertThat(logger.waitFor()).isZero();
        assertThat(kept(files)).endsWith("a\0b\nno newline");
        assertThat(files.segments()).hasSize(3);
    }
}
