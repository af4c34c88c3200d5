package io.cglet.agent.runtime.host;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.cglet.agent.base.Folders;
import io.cglet.agent.model.config.NodeConfig;
import io.cglet.agent.runtime.LogQuery;
import io.cglet.cgroupfs.linux.Errno;
import io.cglet.cgroupfs.linux.KernelException;
import io.cglet.cgroupfs.process.Command;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** The agent's side of {@code logger.sh}. */
final class LogWriter {
    private static final long LEAST_SEGMENT_BYTES = 1024;
    private static final List<String> PROGRAMS = List.of("dd", "wc", "rm");

    private LogWriter() {}

    /** The logger's environment. */
    static Map<String, String> variables(HostTools tools, RunFiles files, NodeConfig.ContainerLogs logs)
            throws IOException {
        return Map.of(
                "PATH", tools.searchPath(),
                "CGLET_SH", tools.sh(),
                "CGLET_LOGGER", ShimLauncher.script("logger.sh"),
                "CGLET_FILES", files.prefix(),
                "CGLET_LOG_BYTES", Long.toString(Math.max(LEAST_SEGMENT_BYTES, logs.maxBytes())),
                "CGLET_LOG_FILES", Integer.toString(logs.maxFiles()));
    }

    /** Runs the logger on a sample, unless these programs have passed before. */
    static void check(HostTools tools) throws IOException {
        for (String program : PROGRAMS) {
            tools.require(program, "coreutils");
        }
        tools.remembered("logger", PROGRAMS, () -> trial(tools));
    }

    private static List<String> trial(HostTools tools) throws IOException {
        RunFiles files;
        try {
            files = new RunFiles(Files.createTempDirectory("cglet-trial"), 0);
        } catch (IOException fullOrReadOnly) {
            return List.of(); // which is no reason to keep a pod from running
        }
        try {
            // The sample takes several runs of dd. The way round a failed fork drops its NULs, and so cannot pass.
            String sample = "line\0\n".repeat(400);
            if (tryWrite(files.segment(0), "first\n")) {
                Command.Result result = HostTools.run(
                        List.of(tools.sh(), "-c", "eval \"$CGLET_LOGGER\""),
                        variables(tools, files, new NodeConfig.ContainerLogs(LEAST_SEGMENT_BYTES, 10)),
                        sample);
                ByteArrayOutputStream log = new ByteArrayOutputStream();
                LogReader.copy(files, LogQuery.ALL, Long.MAX_VALUE, () -> false, log);
                if (!log.toString(UTF_8).equals("first\n" + sample) && tryWrite(files.message(), sample)) {
                    throw result.err().toLowerCase(Locale.ROOT).contains("fork")
                            ? new KernelException(Errno.EAGAIN, "fork")
                            : new MissingToolException("the host runtime cannot keep a log with this machine's dd,"
                                    + " which must append and know oflag=seek_bytes; install coreutils");
                }
            }
            return List.of();
        } finally {
            Folders.remove(files.folder());
        }
    }

    /** False on a full disk, where a trial shows nothing. */
    private static boolean tryWrite(Path file, String text) {
        try {
            Files.writeString(file, text);
            return true;
        } catch (IOException full) {
            return false;
        }
    }
}
