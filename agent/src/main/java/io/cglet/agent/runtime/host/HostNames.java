package io.cglet.agent.runtime.host;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.cglet.agent.base.Failures;
import io.cglet.agent.base.Futures;
import io.cglet.agent.base.Io;
import io.cglet.agent.base.SerialQueue;
import io.cglet.agent.base.StateWarnings;
import io.cglet.agent.model.api.PodDns;
import io.cglet.agent.runtime.NameFiles;
import io.cglet.agent.runtime.PodContext;
import io.cglet.agent.runtime.ResolvConf;
import io.cglet.cgroupfs.mounts.MountLayout;
import io.cglet.cgroupfs.process.MountNamespace;
import io.cglet.cgroupfs.process.MountNamespaces;
import io.cglet.cgroupfs.watch.FileChange;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Gives a host pod an /etc/hosts and a resolv.conf of its own, where it needs more than the machine's. The files are on
 * tmpfs, and their mounts outlive the agent. Blocks, except where a method returns a future.
 */
final class HostNames {
    private static final List<Path> TARGETS = List.of(NameFiles.HOSTS, ResolvConf.PATH);
    private static final String FOLDER = "names";

    private final Host host;
    private final TerminationFiles messages;
    private final Collection<HostRun> runs;
    private final StateWarnings warnings;
    private final SerialQueue queue;

    /** By UID, the pods that have such files. */
    private final Map<String, PodContext> pods = new ConcurrentHashMap<>();

    private final Set<Path> watched = new HashSet<>();

    /** @param runs a live view of each container's latest run */
    HostNames(Host host, TerminationFiles messages, Collection<HostRun> runs, StateWarnings warnings) {
        this.host = host;
        this.messages = messages;
        this.runs = runs;
        this.warnings = warnings;
        this.queue = new SerialQueue(host.workers());
    }

    private static boolean needsHosts(PodContext pod) {
        return !pod.pod().spec().dns().hostAliases().isEmpty()
                || !NameFiles.services(pod, true).isEmpty();
    }

    /** It is on the machine's network, and so has the machine's resolver unless it asks for another. */
    private static boolean needsResolver(PodContext pod) {
        PodDns dns = pod.pod().spec().dns();
        return dns.policy().equals("None")
                || dns.policy().equals("ClusterFirstWithHostNet")
                || !dns.config().isEmpty();
    }

    /** Writes the files. Does nothing for most pods. */
    CompletableFuture<Void> prepare(PodContext pod) {
        return needsHosts(pod) || needsResolver(pod) || pods.containsKey(pod.uid())
                ? inOrder(() -> write(pod))
                : CompletableFuture.completedFuture(null);
    }

    /** Also mounts them in the containers that run without. */
    CompletableFuture<Void> refresh(PodContext pod) {
        return inOrder(() -> {
            if (needsHosts(pod)
                    || needsResolver(pod)
                    || !existingFiles(pod.uid()).isEmpty()) {
                write(pod);
                coverRunning(pod.uid());
            }
        });
    }

    private CompletableFuture<Void> inOrder(Io.Task work) {
        return queue.submit(() -> CompletableFuture.runAsync(() -> Io.run(work), Runnable::run));
    }

    private Path fileOf(String uid, Path target) throws IOException {
        return Files.createDirectories(host.runtimeDir().create().resolve(FOLDER))
                .resolve(uid + "." + target.getFileName());
    }

    private List<Path> existingFiles(String uid) throws IOException {
        return host.runtimeDir().find().stream()
                .flatMap(folder -> TARGETS.stream()
                        .map(target -> folder.resolve(FOLDER).resolve(uid + "." + target.getFileName())))
                .filter(Files::exists)
                .toList();
    }

    /** A file that a container has mounted is kept true, even when a new container would not need it. */
    private void write(PodContext pod) throws IOException {
        Path hosts = fileOf(pod.uid(), NameFiles.HOSTS);
        if (needsHosts(pod) || Files.exists(hosts)) {
            NameFiles.write(
                    hosts,
                    Files.readString(NameFiles.HOSTS, ISO_8859_1) + "\n" + NameFiles.aliases(pod.pod())
                            + NameFiles.services(pod, true));
        }
        if (needsResolver(pod)) {
            NameFiles.write(
                    fileOf(pod.uid(), ResolvConf.PATH), ResolvConf.of(pod, true).text());
        }
        if (needsResolver(pod) || Files.exists(hosts)) {
            pods.put(pod.uid(), pod);
            watchMachine();
        }
    }

    /** The machine's files are the start of each pod's. Replacing one also takes away every mount on it. */
    private void watchMachine() throws IOException {
        for (Path target : TARGETS) {
            watch(target);
            // A resolv.conf is usually a link to a file that a network manager replaces.
            if (Files.exists(target)) {
                watch(target.toRealPath());
            }
        }
    }

    private void watch(Path file) throws IOException {
        if (!watched.contains(file)) {
            host.watcher().onChange(file.resolveSibling("."), change -> {
                if (change.kind() != FileChange.Kind.MODIFIED
                        && List.of(file.getFileName().toString(), "").contains(change.name())) {
                    pods.keySet().forEach(this::renew);
                }
            });
            watched.add(file);
        }
    }

    /** Also for a container that has just started, which a {@link #refresh} in the meantime has missed. */
    void renew(String uid) {
        if (pods.containsKey(uid)) {
            Io.Task work = () -> {
                PodContext latest = pods.get(uid);
                if (latest != null) {
                    write(latest);
                    coverRunning(uid);
                }
            };
            Futures.whenDone(
                    inOrder(work),
                    Runnable::run,
                    done -> {},
                    failure ->
                            warnings.warn("cannot update the /etc/hosts of a host pod: " + Failures.describe(failure)));
        }
    }

    /** What a container that was prepared is to mount. A volume of its own on the same path comes first. */
    List<MountLayout.Bind> binds(String uid, String container) throws IOException {
        PodContext pod = pods.get(uid);
        List<MountLayout.Bind> binds = new ArrayList<>();
        for (Path target : TARGETS) {
            if (pod != null
                    && (target.equals(NameFiles.HOSTS) ? needsHosts(pod) : needsResolver(pod))
                    && pod.pod().spec().container(container).stream()
                            .flatMap(it -> it.volumeMounts().stream())
                            .noneMatch(mount -> target.startsWith(
                                    Path.of("/", mount.mountPath()).normalize()))) {
                binds.add(new MountLayout.Bind(
                        fileOf(uid, target), target, MountLayout.Access.READ_ONLY, MountLayout.Propagation.PRIVATE));
            }
        }
        return binds;
    }

    private void coverRunning(String uid) throws IOException {
        for (HostRun run : runs) {
            if (run.id().podUid().equals(uid) && run.pid().isPresent()) {
                for (MountLayout.Bind bind : binds(uid, run.id().container())) {
                    cover(run.record(), bind);
                }
            }
        }
    }

    private void cover(RunRecord run, MountLayout.Bind bind) throws IOException {
        Optional<MountNamespace> own = HostMounts.of(run);
        try (MountNamespace namespace = (own.isPresent() ? own : messages.namespaceOf(run))
                .orElseThrow(() -> new IOException(
                        "container " + run.id().container() + " shares the machine's mounts until it is restarted"))) {
            Path seen = namespace.files().outside(namespace.files().realPath(bind.target()));
            if (Files.notExists(seen) || !Files.isSameFile(seen, bind.source())) {
                MountNamespaces.cover(namespace, bind.source(), bind.target());
            }
        }
    }

    /** For a pod that has no process left. */
    void forget(String uid) throws IOException {
        pods.remove(uid);
        for (Path file : existingFiles(uid)) {
            Files.deleteIfExists(file);
        }
    }
}
