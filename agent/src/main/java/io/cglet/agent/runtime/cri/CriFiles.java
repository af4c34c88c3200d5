package io.cglet.agent.runtime.cri;

import io.cglet.agent.base.Folders;
import io.cglet.agent.base.StateDir;
import io.cglet.agent.base.Uids;
import io.cglet.agent.runtime.AttemptFiles;
import io.cglet.agent.runtime.ContainerId;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;

/**
 * The files of one run, in {@code <pod uid>/containers/<name>/}: the record {@code <attempt>.json} and the
 * termination message {@code <attempt>.message}. {@link PodLogs} knows where its log is.
 */
record CriFiles(Path folder, int attempt) implements AttemptFiles {
    /** What the runtime keeps in a pod's folder, which it shares with the pod's volumes. */
    static final List<String> OWN = List.of(
            "containers",
            PodLogs.RECORD,
            "hosts",
            "resolv.conf",
            "sandbox.json",
            "sandbox.json.new",
            "sandbox.json.damaged");

    static List<String> podUids(StateDir stateDir) throws IOException {
        return Folders.list(stateDir.sandboxes()).stream()
                .filter(pod -> OWN.stream().map(pod::resolve).anyMatch(Files::exists))
                .map(pod -> String.valueOf(pod.getFileName()))
                .filter(Uids::isUid)
                .toList();
    }

    static Path hosts(StateDir stateDir, String podUid) {
        return stateDir.sandboxes().resolve(podUid).resolve("hosts");
    }

    static Path resolvConf(StateDir stateDir, String podUid) {
        return stateDir.sandboxes().resolve(podUid).resolve("resolv.conf");
    }

    static Path containers(StateDir stateDir, String podUid) {
        return stateDir.sandboxes().resolve(podUid).resolve("containers");
    }

    static CriFiles of(StateDir stateDir, ContainerId id) {
        return new CriFiles(containers(stateDir, id.podUid()).resolve(id.container()), id.attempt());
    }

    /** The run of the highest attempt that has a record. */
    static Optional<CriFiles> latest(Path folder) throws IOException {
        return AttemptFiles.names(folder)
                .filter(name -> name.group(2).equals("json"))
                .map(name -> new CriFiles(folder, Integer.parseInt(name.group(1))))
                .max(Comparator.comparingInt(CriFiles::attempt));
    }
}
