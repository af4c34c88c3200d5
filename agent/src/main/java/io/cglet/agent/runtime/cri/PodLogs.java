package io.cglet.agent.runtime.cri;

import io.cglet.agent.base.Folders;
import io.cglet.agent.base.Modes;
import io.cglet.agent.base.StateDir;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.runtime.AttemptFiles;
import io.cglet.agent.runtime.ContainerId;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.NotLinkException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.function.Predicate;
import java.util.regex.Matcher;

/**
 * One pod's logs, where a kubelet has them and log shippers look: {@code NAMESPACE_POD_UID/CONTAINER/ATTEMPT.log} in
 * {@code podLogsDir}, with a link to each in {@code /var/log/containers}.
 *
 * <p>A sandbox cannot change its log folder, so a link in the pod's own folder records it. Without that link the logs are
 * beside the records of the runs, as the first release had them.
 *
 * @param links the folder of the links that name each container's id
 */
record PodLogs(StateDir stateDir, Path links, String podUid) {
    static final String RECORD = "logs";

    private static final String SUFFIX = ".log";
    private static final int MAX_FILE_NAME = 255;

    static Path folderOf(Path podLogsDir, NamespacedName pod, String uid) {
        return podLogsDir.resolve(pod.namespace() + "_" + pod.name() + "_" + uid);
    }

    private Path record() {
        return stateDir.sandboxes().resolve(podUid).resolve(RECORD);
    }

    /** It holds a folder for each container. */
    Path folder() throws IOException {
        return isInStateFolder() ? CriFiles.containers(stateDir, podUid) : Files.readSymbolicLink(record());
    }

    boolean isInStateFolder() {
        return !Files.isSymbolicLink(record());
    }

    RunLog of(ContainerId id) throws IOException {
        return new RunLog(folder().resolve(id.container()), id.attempt());
    }

    /** For a new sandbox, when no container writes. The logs of earlier runs come along, for {@code logs --previous}. */
    void placeIn(Path podLogsDir, NamespacedName pod) throws IOException {
        Path next = folderOf(podLogsDir, pod, podUid);
        Path before = folder();
        if (Files.notExists(podLogsDir)) {
            Modes.set(Files.createDirectories(podLogsDir), 0750); // the kubelet's mode
        }
        Files.createDirectories(next);
        if (Files.notExists(before) || !Files.isSameFile(before, next)) {
            for (Path container : Folders.list(before)) {
                moveLogs(container, next.resolve(container.getFileName()));
            }
            remove();
            Files.createSymbolicLink(record(), next);
        }
        Files.writeString(next.resolve(StateDir.POINTER), stateDir.path().toString());
    }

    private static void moveLogs(Path from, Path to) throws IOException {
        for (Matcher name : AttemptFiles.names(from).toList()) {
            if (name.group(2).startsWith("log")) {
                Path moved = Files.createDirectories(to).resolve(name.group());
                Files.move(from.resolve(name.group()), moved, StandardCopyOption.REPLACE_EXISTING);
            }
        }
    }

    /** Makes room for a run's log. Only that of the run before is kept. */
    void prepare(ContainerId id) throws IOException {
        RunLog log = of(id);
        Path kept = new RunLog(log.folder(), id.attempt() - 1).current();
        if (Files.exists(log.folder())) {
            unlink(target -> target.startsWith(log.folder()) && !target.equals(kept));
        }
        log.prepare();
    }

    /** Shippers take the pod's and the container's names from the link's name (pkg/kubelet/kuberuntime/legacy.go). */
    void link(ContainerId id, String runtimeId) throws IOException {
        if (!isInStateFolder()) { // which no shipper has mounted
            String name = id.pod().name() + "_" + id.pod().namespace() + "_" + id.container() + "-" + runtimeId;
            Path link = Files.createDirectories(links)
                    .resolve(name.substring(0, Math.min(name.length(), MAX_FILE_NAME - SUFFIX.length())) + SUFFIX);
            Files.deleteIfExists(link); // a name that is cut short may be the last run's too
            Files.createSymbolicLink(link, of(id).current());
        }
    }

    void removeContainer(String container) throws IOException {
        removeWithLinks(folder().resolve(container));
    }

    /** The record goes last, so that the next agent finishes what this one could not. */
    void remove() throws IOException {
        if (!isInStateFolder()) {
            removeWithLinks(folder());
            Files.deleteIfExists(record());
        }
    }

    /** For a pod whose own folder is gone, and the record with it. */
    void removeUnrecorded(Path podLogsDir, NamespacedName pod) throws IOException {
        removeWithLinks(folderOf(podLogsDir, pod, podUid));
    }

    private void removeWithLinks(Path folder) throws IOException {
        unlink(target -> target.startsWith(folder));
        Folders.remove(folder);
    }

    private void unlink(Predicate<Path> byTarget) throws IOException {
        for (Path link : Folders.list(links)) {
            try {
                if (byTarget.test(Files.readSymbolicLink(link))) {
                    Files.deleteIfExists(link);
                }
            } catch (NoSuchFileException | NotLinkException notOurs) {
                // Another pod's that has just gone, or a file of someone else's.
            }
        }
    }
}
