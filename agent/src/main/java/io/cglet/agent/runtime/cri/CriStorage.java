package io.cglet.agent.runtime.cri;

import io.cglet.agent.base.DiskUse;
import io.cglet.agent.base.Folders;
import io.cglet.agent.base.Futures;
import io.cglet.agent.runtime.PodStorage;
import io.cglet.cgroupfs.Bytes;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;

/**
 * Measures a pod's logs, writable layers and hosts file. Blocks.
 *
 * @param runs empty while the runtime cannot be asked about layers
 */
record CriStorage(CriHost host, Optional<CriRuns> runs) {
    PodStorage of(String podUid) throws IOException {
        Map<String, Bytes> logs = new HashMap<>();
        Map<String, DiskUse> layers = new HashMap<>();
        PodLogs podLogs = host.logsOf(podUid);
        long elsewhere = 0;
        for (Path container : Folders.list(CriFiles.containers(host.stateDir(), podUid))) {
            String name = String.valueOf(container.getFileName());
            Path logFolder = podLogs.folder().resolve(name);
            long logBytes =
                    podLogs.isInStateFolder() ? 0 : DiskUse.of(logFolder).bytes();
            logs.put(name, new Bytes(logBytes + DiskUse.of(container).bytes())); // with the termination log
            elsewhere += logBytes == 0 || isOnStateDisk(logFolder) ? 0 : logBytes;
            if (runs.isPresent()) {
                layers.put(name, Futures.get(runs.get().writableLayer(podUid, name)));
            }
        }
        return new PodStorage(logs, layers, DiskUse.of(CriFiles.hosts(host.stateDir(), podUid)), new Bytes(elsewhere));
    }

    private boolean isOnStateDisk(Path folder) throws IOException {
        try {
            return Files.getAttribute(folder, "unix:dev")
                    .equals(Files.getAttribute(host.stateDir().path(), "unix:dev"));
        } catch (NoSuchFileException justRemoved) {
            return false;
        }
    }
}
