package io.cglet.agent.runtime.cri;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.cglet.agent.base.Failures;
import io.cglet.agent.runtime.ContainerId;
import io.cglet.agent.runtime.LogQuery;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;

/** What a container wrote to its termination file, or else the end of its log. */
record CriTerminationMessage(String text, boolean isLog) {
    private static final int MAX_MESSAGE_BYTES = 4096;
    private static final int MAX_LOG_BYTES = 2048;
    private static final int MAX_LOG_LINES = 80;

    static CriTerminationMessage read(CriHost host, ContainerId id, boolean fallsBackToLog) {
        try (InputStream in =
                Files.newInputStream(CriFiles.of(host.stateDir(), id).message())) {
            byte[] written = in.readNBytes(MAX_MESSAGE_BYTES);
            if (written.length > 0 || !fallsBackToLog) {
                return new CriTerminationMessage(new String(written, UTF_8), false);
            }
            ByteArrayOutputStream tail = new ByteArrayOutputStream();
            new CriLogReader(host.logsOf(id.podUid()).of(id), LogQuery.tail(MAX_LOG_LINES)).copy(() -> false, tail);
            int length = Math.min(tail.size(), MAX_LOG_BYTES);
            return new CriTerminationMessage(new String(tail.toByteArray(), tail.size() - length, length, UTF_8), true);
        } catch (IOException e) {
            return new CriTerminationMessage("cannot read the termination message: " + Failures.describe(e), false);
        }
    }
}
