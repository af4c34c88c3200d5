package io.cglet.agent.pods.devices;

import io.cglet.agent.base.StateDir;
import io.cglet.agent.base.StateWarnings;
import io.cglet.agent.base.StoredFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** One file for each pod that has ResourceClaims. A driver remembers a claim across a reboot, so each write reaches the disk. Blocks. */
public final class ClaimFiles {
    private static final int FORMAT = 1;

    private final Path folder;
    private final StoredFiles<PodClaims> files;

    public ClaimFiles(StateDir stateDir, StateWarnings warnings) {
        folder = stateDir.path().resolve("resource-claims");
        files = new StoredFiles<>(PodClaims.class, FORMAT, warnings);
    }

    public List<PodClaims> load() throws IOException {
        return files.readAll(folder);
    }

    List<PodClaims> peek() throws IOException {
        return files.peekAll(folder);
    }

    public void save(PodClaims pod) throws IOException {
        if (Files.notExists(folder)) {
            StateDir.createPrivate(folder);
            StoredFiles.flush(folder);
        }
        files.writeDurably(folder.resolve(pod.uid() + ".json"), pod);
    }

    public void delete(String podUid) throws IOException {
        StoredFiles.delete(folder.resolve(podUid + ".json"));
    }
}
