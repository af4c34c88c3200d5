package io.cglet.cli.service;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.cglet.agent.base.Folders;
import io.cglet.agent.base.Json;
import io.cglet.cli.client.GetCommand;
import io.cglet.cli.client.LogsCommand;
import io.cglet.cli.client.Session;
import io.cglet.cli.render.Terminal;
import io.cglet.testing.Await;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.function.Function;
import picocli.CommandLine;

/** The guest's cglet.service as its administrator sees it. Client commands run in this JVM, since a new one is slow. */
final class InstalledService {
    record Result(int status, String output) {}

    private InstalledService() {}

    static Path builtPackage() throws IOException {
        List<Path> packages = Folders.list(Path.of(System.getProperty("cglet.checkout"), "systemd/target")).stream()
                .filter(file -> file.toString().matches(".*/cglet_[^/]*_all\\.deb"))
                .toList();
        assertThat(packages).as("the package that 'mvn package' builds").hasSize(1);
        return packages.get(0);
    }

    static Result attempt(String script) throws IOException {
        Process process = new ProcessBuilder("sh", "-ec", script)
                .redirectErrorStream(true)
                .start();
        process.getOutputStream().close();
        String output = new String(process.getInputStream().readAllBytes(), UTF_8).strip();
        return new Result(process.onExit().join().exitValue(), output);
    }

    /** Both output streams of a script that must succeed. */
    static String sh(String script) throws IOException {
        Result result = attempt(script);
        assertThat(result.status()).as("%s%n%s", script, result.output()).isZero();
        return result.output();
    }

    static String property(String name) throws IOException {
        return sh("systemctl show cglet --value -p " + name);
    }

    static String journal(String options) throws IOException {
        return sh("journalctl -u cglet -o cat " + options);
    }

    /** Waits until systemd has replaced this daemon with one that is ready. */
    static void awaitSuccessorOf(String pid) throws IOException {
        // Polling systemctl would take much of the guest's only core from the JVM that is starting.
        Await.until(() -> {
            assertThat(Path.of("/proc", pid)).doesNotExist();
            assertThat(Files.readString(Path.of("/sys/fs/cgroup/cglet.service/cgroup.procs")))
                    .isNotEmpty();
        });
        // Joins the start that is under way.
        sh("systemctl start cglet");
    }

    static JsonNode pod(String name) throws IOException {
        return Json.MAPPER.readTree(client(GetCommand::new, "pod", name, "-o", "JSON"));
    }

    static JsonNode container(String pod) throws IOException {
        return pod(pod).at("/status/containerStatuses/0");
    }

    static void awaitPhase(String pod, String phase) {
        Await.until(() -> assertThat(pod(pod).at("/status/phase").asText()).isEqualTo(phase));
    }

    static List<String> log(String... args) {
        return client(LogsCommand::new, args).lines().toList();
    }

    private static String client(Function<Session, Callable<Integer>> command, String... args) {
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        Terminal terminal = new Terminal(
                InputStream.nullInputStream(), new PrintStream(out, true, UTF_8), System.err, Map.of(), false);
        new CommandLine(command.apply(new Session(terminal, Optional::empty)))
                .setExecutionExceptionHandler((problem, line, parsed) -> {
                    throw new AssertionError(problem);
                })
                .execute(args);
        return out.toString(UTF_8);
    }
}
