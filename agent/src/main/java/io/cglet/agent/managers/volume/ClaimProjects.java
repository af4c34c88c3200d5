package io.cglet.agent.managers.volume;

import io.cglet.agent.base.StateWarnings;
import io.cglet.agent.base.StoredFiles;
import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.quota.Enforcement;
import io.cglet.cgroupfs.quota.ProjectQuota;
import io.cglet.cgroupfs.quota.ProjectQuotas;
import io.cglet.cgroupfs.quota.QuotaFolder;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import java.util.concurrent.ThreadLocalRandom;

/**
 * Limits the size of claims' own folders with project quotas. A project is cglet's only while the folder is in it and
 * the record beside the folder names it: a record alone may have been copied from another file system. Calls block.
 */
final class ClaimProjects {
    private static final int FORMAT = 1;
    private static final String RECORD = "project.json";

    /** Far above the ids that people, Docker and the kubelet count up from, and positive for tools that take an int. */
    private static final int LOWEST_ID = 1 << 30;

    /** It is {@code complete} once the files that the folder already had are in it. */
    record Project(int id, boolean complete) {}

    /** What the kernel says of a claim. */
    record Reading(Bytes used, Enforcement enforcement) {}

    private final ProjectQuotas quotas;
    private final StoredFiles<Project> files;

    ClaimProjects(ProjectQuotas quotas, StateWarnings warnings) {
        this.quotas = quotas;
        this.files = new StoredFiles<>(Project.class, FORMAT, warnings);
    }

    /** Also where use is only counted, so that the limit holds from the moment that enforcement is turned on. */
    void limit(Path data, Bytes size) throws IOException {
        QuotaFolder folder = find(data).orElse(null);
        if (folder == null) {
            return;
        }
        QuotaFolder.Membership present = folder.membership();
        if (present.project() == QuotaFolder.NO_PROJECT) {
            join(data, folder, unusedId(folder));
        } else if (own(data, present).filter(it -> !isWhole(it, present)).isPresent()) {
            join(data, folder, present.project());
        }
        // Only now, since files cannot be moved into a project that is at its limit.
        Optional<Project> project = own(data, folder.membership());
        if (project.isPresent()
                && !folder.quotaOf(project.get().id()).hardLimit().equals(size)) {
            folder.setHardLimit(project.get().id(), size);
        }
    }

    private void join(Path data, QuotaFolder folder, int id) throws IOException {
        files.writeDurably(data.resolveSibling(RECORD), new Project(id, false));
        folder.join(id);
        files.writeDurably(data.resolveSibling(RECORD), new Project(id, true));
    }

    /** At random, since nothing reserves an id between this check and its first use, and other programs take ids too. */
    private static int unusedId(QuotaFolder folder) throws IOException {
        int id;
        do {
            id = ThreadLocalRandom.current().nextInt(LOWEST_ID, Integer.MAX_VALUE);
        } while (folder.quotaOf(id).isTaken());
        return id;
    }

    /** Empty unless a project of cglet's counts the whole folder. A limit other than the size does not enforce it. */
    Optional<Reading> read(Path data, Bytes size) throws IOException {
        QuotaFolder folder = find(data).orElse(null);
        if (folder == null) {
            return Optional.empty();
        }
        QuotaFolder.Membership present = folder.membership();
        if (own(data, present).filter(it -> isWhole(it, present)).isEmpty()) {
            return Optional.empty();
        }
        ProjectQuota quota = folder.quotaOf(present.project());
        return Optional.of(
                new Reading(quota.used(), quota.isLimitedTo(size) ? folder.enforcement() : Enforcement.NONE));
    }

    /** For a folder that is about to be removed. With neither files nor a limit, its id is free again. */
    void release(Path data) throws IOException {
        QuotaFolder folder = find(data).orElse(null);
        Optional<Project> project = folder == null ? Optional.empty() : own(data, folder.membership());
        if (folder != null && project.isPresent()) {
            folder.setHardLimit(project.get().id(), Bytes.ZERO);
        }
    }

    private Optional<QuotaFolder> find(Path data) throws IOException {
        return Files.isDirectory(data) ? quotas.find(data) : Optional.empty();
    }

    private Optional<Project> own(Path data, QuotaFolder.Membership present) throws IOException {
        return files.read(data.resolveSibling(RECORD)).filter(it -> it.id() == present.project());
    }

    private static boolean isWhole(Project project, QuotaFolder.Membership present) {
        return project.complete() && present.isInherited();
    }
}
