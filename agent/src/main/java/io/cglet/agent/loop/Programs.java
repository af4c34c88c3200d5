package io.cglet.agent.loop;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.cglet.agent.api.GoDuration;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** Runs a helper program to its end. Blocks. */
public final class Programs {
    private static final int MAX_OUTPUT_BYTES = 1 << 20;

    /** Each stream is cut at 1 MiB. */
    public record Result(int code, String out, String err) {}

    private Programs() {}

    /** The input has to fit in a pipe, and the program is killed when the time is up. */
    public static Result run(List<String> command, Map<String, String> variables, String input, Duration patience)
            throws IOException {
        ProcessBuilder builder = new ProcessBuilder(command);
        builder.environment().remove("NOTIFY_SOCKET");
        builder.environment().putAll(variables);
        Process process = builder.start();
        try {
            CompletableFuture<String> out = read(process.getInputStream());
            CompletableFuture<String> err = read(process.getErrorStream());
            try (OutputStream in = process.getOutputStream()) {
                in.write(input.getBytes(UTF_8));
            } catch (IOException unread) {
                // It has ended already, and its code says how.
            }
            return Waiting.get(process.onExit()
                            .thenCombine(out, (ended, text) -> text)
                            .thenCombine(
                                    err,
                                    (text, complaints) ->
                                            Optional.of(new Result(process.exitValue(), text, complaints)))
                            .completeOnTimeout(Optional.empty(), patience.toMillis(), TimeUnit.MILLISECONDS))
                    .orElseThrow(() ->
                            new IOException(command.get(0) + " did not end within " + GoDuration.format(patience)));
        } finally {
            process.destroyForcibly();
        }
    }

    /** For one that must succeed. */
    public static void require(String... command) throws IOException {
        Result result = run(List.of(command), Map.of(), "", Duration.ofHours(1));
        if (result.code() != 0) {
            throw new IOException(
                    command[0] + " failed: " + result.err().lines().findFirst().orElse("code " + result.code()));
        }
    }

    private static CompletableFuture<String> read(InputStream stream) {
        return Waiting.submit(task -> Threads.named("program").newThread(task).start(), () -> {
            try (stream) {
                return new String(stream.readNBytes(MAX_OUTPUT_BYTES), UTF_8);
            }
        });
    }
}
