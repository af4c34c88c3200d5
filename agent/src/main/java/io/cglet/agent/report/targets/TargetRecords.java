package io.cglet.agent.report.targets;

import io.cglet.agent.base.Folders;
import io.cglet.agent.base.StateDir;
import io.cglet.agent.base.StateWarnings;
import io.cglet.agent.base.StoredFiles;
import io.cglet.cgroupfs.CgroupPath;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.List;

/** The {@link TargetRecord}s of a state folder, a file for each. None is synced, since a power cut ends its cgroup too. */
public final class TargetRecords {
    private static final int FORMAT = 1;

    private final Path folder;
    private final StoredFiles<TargetRecord> files;

    public TargetRecords(StateDir stateDir, StateWarnings warnings) {
        folder = stateDir.targets();
        files = new StoredFiles<>(TargetRecord.class, FORMAT, warnings);
    }

    /** Whether an earlier agent has left anything to keep or to restore. */
    public static boolean exist(StateDir stateDir) {
        return Files.exists(stateDir.targets());
    }

    /** Those of this boot. The others are deleted. */
    public List<TargetRecord> load(String bootId) throws IOException {
        List<TargetRecord> current = new ArrayList<>();
        for (TargetRecord record : files.readAll(folder)) {
            if (record.bootId().equals(bootId)) {
                current.add(record);
            } else {
                delete(record.path());
            }
        }
        return current;
    }

    /** For a view, which does not hold the folder's lock. */
    public List<TargetRecord> peek() throws IOException {
        return files.peekAll(folder);
    }

    public void save(TargetRecord record) throws IOException {
        files.write(
                Files.createDirectories(
                                folder,
                                PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")))
                        .resolve(StoredFiles.nameFor(record.cgroup())),
                record);
    }

    public void delete(CgroupPath cgroup) throws IOException {
        String name = StoredFiles.nameFor(cgroup.toString());
        StoredFiles.forgetDamage(folder.resolve(name));
        Folders.removeFromShared(folder, List.of(name));
    }
}
