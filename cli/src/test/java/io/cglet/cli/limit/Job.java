package io.cglet.cli.limit;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.testing.Await;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;

/** A bash script that runs in a session of its own, with every signal at its default, and all that it has printed. */
final class Job implements AutoCloseable {
    private final Process process;
    private final Path output;

    /** Signals sent to its pid reach whatever the script execs. */
    Job(Path folder, Map<String, String> variables, String script) throws IOException {
        output = Files.createTempFile(folder, "output", "");
        ProcessBuilder builder = new ProcessBuilder("setsid", "env", "--default-signal", "bash", "-c", script)
                .directory(folder.toFile())
                .redirectErrorStream(true)
                .redirectOutput(ProcessBuilder.Redirect.appendTo(output.toFile()));
        builder.environment().putAll(variables);
        process = builder.start();
    }

    /** An interactive bash on a terminal of its own. */
    static Job onTerminal(Path folder, Map<String, String> variables) throws Exception {
        Job job = new Job(
                folder,
                variables,
                "SHELL=/bin/sh exec script -qefc 'TERM=dumb PS1=prompt: HISTFILE= exec bash --norc -i' /dev/null");
        job.await("prompt:");
        return job;
    }

    long pid() {
        return process.pid();
    }

    /** Each byte is one character. */
    String output() throws IOException {
        return Files.readString(output, StandardCharsets.ISO_8859_1).replace("\r", "");
    }

    void type(String keys) throws IOException {
        process.getOutputStream().write(keys.getBytes(UTF_8));
        process.getOutputStream().flush();
    }

    MatchResult await(String regex) throws Exception {
        Pattern pattern = Pattern.compile(regex, Pattern.MULTILINE | Pattern.DOTALL);
        return pattern.matcher(Await.value(
                        regex, this::output, text -> pattern.matcher(text).find()))
                .results()
                .findFirst()
                .orElseThrow();
    }

    int awaitExit() throws Exception {
        assertThat(process.waitFor(Await.PATIENCE.toSeconds(), TimeUnit.SECONDS))
                .as(output())
                .isTrue();
        return process.exitValue();
    }

    /** All its output, once it has succeeded. */
    String finish() throws Exception {
        process.getOutputStream().close();
        assertThat(awaitExit()).as(output()).isZero();
        return output();
    }

    static void kill(String signal, long pid) throws Exception {
        assertThat(new ProcessBuilder("bash", "-c", "kill -s " + signal + " -- " + pid)
                        .start()
                        .waitFor())
                .isZero();
    }

    /** As ps shows it, or the empty string for a process that is gone or a zombie. */
    static String state(long pid) {
        try {
            String stat = Files.readString(Path.of("/proc/" + pid + "/stat"));
            return stat.substring(stat.lastIndexOf(')') + 2).substring(0, 1).replace("Z", "");
        } catch (IOException gone) {
            return "";
        }
    }

    /** Keys, job control and the exit status, which must be the same on the simulated kernel and on a real one. */
    static void assertTerminalWorks(Path folder, Map<String, String> variables, String limit) throws Exception {
        try (Job shell = onTerminal(folder, variables)) {
            shell.type(
                    limit
                            + " -- sh -c 'trap \"echo got-\\$((1+2))\" QUIT; echo on-$(tty); while :; do read x && echo \"read-$x\"; done'\n");
            shell.await("^on-/dev/pts/");
            shell.type("\034");
            shell.await("got-3");
            shell.type("\032");
            shell.await("Stopped.*prompt:");
            shell.type("echo stopped-$?; fg; echo ended-$?\n");
            shell.await("stopped-148");
            shell.type("again\n");
            shell.await("read-again");
            shell.type("\003");
            shell.await("cglet: .*prompt:");
            shell.type("echo ended-$?; exit\n");
            assertThat(shell.finish())
                    .contains("ended-130")
                    .containsOnlyOnce("got-3")
                    .doesNotContain("thread dump");
        }
    }

    @Override
    public void close() {
        process.descendants().forEach(ProcessHandle::destroyForcibly);
        process.destroyForcibly();
    }
}
