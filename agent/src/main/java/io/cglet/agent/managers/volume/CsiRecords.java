package io.cglet.agent.managers.volume;

import io.cglet.agent.base.StateDir;
import io.cglet.agent.base.StateWarnings;
import io.cglet.agent.base.StoredFiles;
import io.cglet.agent.base.plugin.RootDir;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.UnaryOperator;

/** The records of the node's CSI volumes, a file for each. Changes block, and those of one volume come one at a time. */
final class CsiRecords {
    private static final int FORMAT = 1;

    private final Path folder;

    /** Beside the mounts. Without a record, a volume that is mounted would be reported as free, and be detached. */
    private final Path copies;

    private final StoredFiles<CsiRecord> files;
    private final Runnable changed;
    private final Map<String, CsiRecord> records = new ConcurrentHashMap<>();

    CsiRecords(StateDir stateDir, RootDir root, String bootId, StateWarnings warnings, Runnable changed)
            throws IOException {
        this.folder = folderIn(stateDir);
        this.files = new StoredFiles<>(CsiRecord.class, FORMAT, warnings);
        this.changed = changed;
        this.copies = root.path().resolve("cglet-csi");
        files.forEach(folder, record -> records.put(record.id(), record.inBoot(bootId)));
        for (CsiRecord copy : files.readAll(copies)) {
            if (!records.containsKey(copy.id())) {
                files.writeDurably(
                        Files.createDirectories(folder).resolve(StoredFiles.nameFor(copy.id())), copy.inDoubt(bootId));
                records.put(copy.id(), copy.inDoubt(bootId));
            }
        }
    }

    static Path folderIn(StateDir stateDir) {
        return stateDir.path().resolve("csi");
    }

    Optional<CsiRecord> find(String id) {
        return Optional.ofNullable(records.get(id));
    }

    List<CsiRecord> all() {
        return List.copyOf(records.values());
    }

    /** One without publications is removed. */
    void save(CsiRecord record) throws IOException {
        Path file = Files.createDirectories(folder).resolve(StoredFiles.nameFor(record.id()));
        Path copy = Files.createDirectories(copies).resolve(StoredFiles.nameFor(record.id()));
        if (record.publications().isEmpty()) {
            StoredFiles.delete(copy);
            StoredFiles.flush(copy);
            StoredFiles.delete(file);
            StoredFiles.flush(file);
            records.remove(record.id());
        } else if (!record.equals(records.get(record.id()))) {
            files.writeDurably(file, record);
            records.put(record.id(), record);
            files.writeDurably(copy, record);
        }
        changed.run();
    }

    void update(String id, UnaryOperator<CsiRecord> change) throws IOException {
        save(change.apply(find(id).orElseThrow()));
    }
}
