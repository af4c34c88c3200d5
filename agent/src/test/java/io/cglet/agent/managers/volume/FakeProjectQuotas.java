package io.cglet.agent.managers.volume;

import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.quota.Enforcement;
import io.cglet.cgroupfs.quota.ProjectQuota;
import io.cglet.cgroupfs.quota.ProjectQuotas;
import io.cglet.cgroupfs.quota.QuotaFolder;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** One file system's project quotas, in memory. Folders are known by their inodes, so they can be moved. */
final class FakeProjectQuotas implements ProjectQuotas {
    /** What every project uses. No tree of a test takes this much. */
    static final long USED_BYTES = 123_456_789;

    final Map<Integer, Long> limits = new HashMap<>();
    final List<Integer> takenIds = new ArrayList<>();
    boolean accounts = true;
    Enforcement enforcement = Enforcement.ALL;
    boolean cutsJoinShort;

    /** So many of the next ids that are asked about turn out to be another program's. */
    int collisions;

    int lookUps;
    int joins;

    private final Map<Object, Integer> projects = new HashMap<>();

    int projectOf(Path folder) throws IOException {
        return projects.getOrDefault(Files.getAttribute(folder, "unix:ino"), QuotaFolder.NO_PROJECT);
    }

    void setProject(Path folder, int project) throws IOException {
        projects.put(Files.getAttribute(folder, "unix:ino"), project);
    }

    @Override
    public Optional<QuotaFolder> find(Path folder) {
        lookUps++;
        return accounts ? Optional.of(new Folder(folder)) : Optional.empty();
    }

    private final class Folder implements QuotaFolder {
        private final Path path;

        Folder(Path path) {
            this.path = path;
        }

        @Override
        public Enforcement enforcement() {
            return enforcement;
        }

        @Override
        public Membership membership() throws IOException {
            return new Membership(projectOf(path), projectOf(path) != NO_PROJECT);
        }

        @Override
        public void join(int project) throws IOException {
            joins++;
            setProject(path, project);
            if (cutsJoinShort) {
                throw new IOException("the disk failed");
            }
        }

        @Override
        public ProjectQuota quotaOf(int project) {
            if (collisions > 0) {
                collisions--;
                takenIds.add(project);
            }
            return takenIds.contains(project) || projects.containsValue(project)
                    ? new ProjectQuota(new Bytes(USED_BYTES), new Bytes(limits.getOrDefault(project, 0L)), true)
                    : ProjectQuota.UNUSED;
        }

        @Override
        public void setHardLimit(int project, Bytes limit) {
            limits.put(project, limit.value());
            limits.remove(project, 0L);
        }
    }
}
