package io.cglet.agent.runtime.host;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import io.cglet.agent.base.StateWarnings;
import io.cglet.agent.runtime.ContainerId;
import io.cglet.cgroupfs.linux.Errno;
import io.cglet.cgroupfs.linux.KernelException;
import io.cglet.cgroupfs.mounts.MountLayout;
import io.cglet.cgroupfs.process.MountNamespace;
import io.cglet.cgroupfs.process.MountNamespaces;
import io.cglet.cgroupfs.process.ProcessId;
import io.cglet.cgroupfs.process.ProcessInfo;
import io.cglet.cgroupfs.time.Moment;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;

/**
 * The files that hold termination messages. Where the agent can mount, each run has its own behind the default path,
 * and a run with volumes behind any path. Otherwise the file is the machine's, and is believed only if no other
 * container can have written it.
 */
final class TerminationFiles {
    private static final Path DEFAULT_PATH = Path.of(TerminationMessage.DEFAULT.path());
    private static final int MAX_BYTES = 4096;

    /** File times come from a coarser clock than the agent's. */
    private static final Duration CLOCK_SLACK = Duration.ofMillis(50);

    /** Other agents' pods may share the default path, so there only what was written on the way out counts. */
    private static final Duration WAY_OUT = Duration.ofSeconds(2);

    /** The content that a file got at one time, and whose it is. It stays when the writer's pod has gone. */
    private record Verdict(Instant written, Optional<ContainerId> writer) {}

    private final Host host;
    private final Collection<HostRun> runs;
    private final StateWarnings warnings;
    private final Map<Path, Verdict> verdicts = new ConcurrentHashMap<>();

    /** @param runs a live view of each container's latest run */
    TerminationFiles(Host host, Collection<HostRun> runs, StateWarnings warnings) {
        this.host = host;
        this.runs = runs;
        this.warnings = warnings;
    }

    /** Starts a shim with a file of its own behind the default path, or else as it is. */
    ProcessId startShim(TerminationMessage message, RunFiles files, MountNamespaces.Start start) throws IOException {
        if (message.hasDefaultPath() && host.mayMount() && MountNamespaces.propagates()) {
            try {
                makeMountPoint();
                return MountNamespaces.withBind(createOwnFile(files), DEFAULT_PATH, start);
            } catch (IOException e) {
                // Such as a full disk, or no CAP_SYS_ADMIN. What is wrong with the start itself will show again.
                files.message().toFile().delete();
                if (e instanceof KernelException refused && refused.errno() == Errno.EAGAIN) {
                    throw e; // a pid is worth waiting for
                }
            }
        }
        return start.run();
    }

    /**
     * The mount of its own file, for a run that has a mount namespace with these others. Only an agent that may make
     * the default path's mount point uses that, since /dev has to stay the machine's.
     */
    Optional<MountLayout.Bind> bind(
            TerminationMessage message, Path workingDir, RunFiles files, List<MountLayout.Bind> others) {
        Path target = workingDir.resolve(message.path()).normalize();
        if ((message.hasDefaultPath() && !host.mayMount())
                || others.stream().anyMatch(other -> other.target().startsWith(target))) {
            return Optional.empty();
        }
        try {
            if (message.hasDefaultPath()) {
                makeMountPoint();
            }
            return Optional.of(new MountLayout.Bind(
                    createOwnFile(files), target, MountLayout.Access.READ_WRITE, MountLayout.Propagation.PRIVATE));
        } catch (IOException e) {
            return Optional.empty(); // such as a full disk, which keeps no container from running
        }
    }

    private static Path createOwnFile(RunFiles files) throws IOException {
        // As the kubelet's, since the workload may change its user. No other process has a path to it.
        return Files.setAttribute(Files.createFile(files.message()), "unix:mode", 0666);
    }

    /** Starts a process that sees the same file as the run's others. */
    ProcessId startBeside(RunRecord run, MountNamespaces.Start start) throws IOException {
        Optional<ProcessInfo> shim = ProcessInfo.of(run.shim()).filter(any -> hasOwnFile(run));
        return shim.isPresent() ? MountNamespaces.beside(shim.get(), start) : start.run();
    }

    /** The namespace that {@link #startShim} gave a run, if it gave one. The caller closes it. */
    Optional<MountNamespace> namespaceOf(RunRecord run) throws IOException {
        Optional<ProcessInfo> shim = ProcessInfo.of(run.shim()).filter(any -> hasOwnFile(run));
        return shim.isPresent() ? MountNamespace.of(shim.get()) : Optional.empty();
    }

    private static void makeMountPoint() throws IOException {
        try {
            Files.createFile(DEFAULT_PATH);
        } catch (FileAlreadyExistsException e) {
            if (!Files.isRegularFile(DEFAULT_PATH, NOFOLLOW_LINKS)) {
                throw e;
            }
        }
    }

    private boolean hasOwnFile(RunRecord run) {
        return Files.exists(RunFiles.of(host.folder(), run.id()).message());
    }

    /** Takes only a plain file that the container's user wrote in this run: the agent may read what the pod may not. */
    String read(RunRecord run, Moment finishedAt) throws IOException {
        if (hasOwnFile(run)) {
            return head(RunFiles.of(host.folder(), run.id()).message());
        }
        Path file = fileOf(run);
        if (!Files.isRegularFile(file, NOFOLLOW_LINKS)) {
            return "";
        }
        Moment earliest = run.message().hasDefaultPath()
                ? Moment.later(run.startedAt(), finishedAt.plus(WAY_OUT.negated()))
                : run.startedAt();
        String text = head(file);
        Instant written = Files.getLastModifiedTime(file, NOFOLLOW_LINKS).toInstant();
        int owner = (Integer) Files.getAttribute(file, "unix:uid", NOFOLLOW_LINKS);
        if (text.isEmpty()
                || owner != (int) run.process().credentials().uid()
                || written.plus(CLOCK_SLACK).isBefore(earliest.wall())
                || written.minus(CLOCK_SLACK).isAfter(finishedAt.wall())) {
            return "";
        }
        Verdict verdict = verdicts.get(file);
        if (verdict == null || !verdict.written().equals(written)) {
            verdict = new Verdict(written, soleWriter(run, file, written));
            verdicts.put(file, verdict);
        }
        return verdict.writer().equals(Optional.of(run.id())) ? text : "";
    }

    private Optional<ContainerId> soleWriter(RunRecord run, Path file, Instant written) throws IOException {
        boolean othersMayWrite = ((Integer) Files.getAttribute(file, "unix:mode", NOFOLLOW_LINKS) & 022) != 0;
        for (HostRun candidate : runs) {
            RunRecord other = candidate.record();
            long uid = other.process().credentials().uid();
            if (!other.id().equals(run.id())
                    && fileOf(other).equals(file)
                    && (othersMayWrite
                            || uid == 0
                            || uid == run.process().credentials().uid())
                    && !hasOwnFile(other)
                    && candidate.ranBetween(written, written.plus(CLOCK_SLACK))) {
                warnings.warn("the termination message in " + file + " is not reported, since either " + name(run)
                        + " or " + name(other) + " may have written it; give each its own terminationMessagePath");
                return Optional.empty();
            }
        }
        return Optional.of(run.id());
    }

    private static String name(RunRecord run) {
        return run.id().pod() + "/" + run.id().container();
    }

    private static Path fileOf(RunRecord run) {
        return Path.of(run.process().workingDir()).resolve(run.message().path()).normalize();
    }

    private static String head(Path file) throws IOException {
        try (InputStream in = Files.newInputStream(file, NOFOLLOW_LINKS)) {
            return new String(in.readNBytes(MAX_BYTES), UTF_8);
        }
    }
}
