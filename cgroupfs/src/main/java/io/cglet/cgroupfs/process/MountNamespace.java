package io.cglet.cgroupfs.process;

import io.cglet.cgroupfs.linux.Descriptor;
import io.cglet.cgroupfs.linux.Errno;
import io.cglet.cgroupfs.linux.KernelException;
import io.cglet.cgroupfs.mounts.RootFolder;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * An open mount namespace. It lasts for as long as any process is in it or holds these descriptors.
 *
 * @param owner its user namespace, unless that is this process's own
 */
public record MountNamespace(Descriptor root, Descriptor mounts, Optional<Descriptor> owner) implements AutoCloseable {
    // The numbers that a child has them under. A shell can name none above 9.
    private static final int ROOT = 7;
    private static final int MOUNTS = 8;
    private static final int OWNER = 9;

    /** The one that a process is in, unless this process is in it too. */
    public static Optional<MountNamespace> of(ProcessInfo process) throws IOException {
        return isOwn(process, "ns/mnt")
                ? Optional.empty()
                : Optional.of(open(process, "root", "ns/mnt", Optional.of("ns/user")));
    }

    /** The one whose {@link #descriptors} a process was started with. */
    public static MountNamespace heldBy(ProcessInfo process) throws IOException {
        Optional<String> owner = Optional.of("fd/" + OWNER).filter(name -> Files.exists(process.file(name)));
        return open(process, "fd/" + ROOT, "fd/" + MOUNTS, owner);
    }

    static MountNamespace open(ProcessInfo process, String root, String mounts, Optional<String> owner)
            throws IOException {
        List<Descriptor> opened = new ArrayList<>();
        try {
            opened.add(Descriptor.pin(process.file(root)));
            opened.add(Descriptor.openForReading(process.file(mounts)));
            if (owner.isPresent() && !Files.isSameFile(process.file(owner.get()), Path.of("/proc/self/ns/user"))) {
                opened.add(Descriptor.openForReading(process.file(owner.get())));
            }
            if (!ProcStat.isAlive(process.id())) {
                throw new KernelException(Errno.ESRCH, "open a mount namespace");
            }
        } catch (IOException e) {
            opened.forEach(Descriptor::close);
            throw e;
        }
        return new MountNamespace(
                opened.get(0), opened.get(1), opened.stream().skip(2).findFirst());
    }

    private static boolean isOwn(ProcessInfo process, String namespace) throws IOException {
        return Files.isSameFile(process.file(namespace), Path.of("/proc/self", namespace));
    }

    /** Its files, as this process can reach them. */
    public RootFolder files() {
        return new RootFolder(root.asPath());
    }

    /** What a child needs for {@link #enter}. */
    public Map<Integer, Descriptor> descriptors() {
        Map<Integer, Descriptor> numbered = new HashMap<>(Map.of(ROOT, root, MOUNTS, mounts));
        owner.ifPresent(it -> numbered.put(OWNER, it));
        return numbered;
    }

    /**
     * The words to put before a command, which then runs in the namespace as the same process, without the descriptors.
     * The capabilities that come with entering a user namespace go at the next exec, as its one user is not root.
     */
    public List<String> enter(String nsenter, String sh) {
        String own = "/proc/self/fd/";
        List<String> words =
                new ArrayList<>(List.of(nsenter, "-m" + own + MOUNTS, "-r" + own + ROOT, "-w" + own + ROOT));
        if (owner.isPresent()) {
            words.addAll(List.of("-U" + own + OWNER, "--preserve-credentials"));
        }
        String close = "exec \"$@\" " + ROOT + "<&- " + MOUNTS + "<&- " + OWNER + "<&-";
        words.addAll(List.of("--", sh, "-c", close, "cglet-exec"));
        return words;
    }

    @Override
    public void close() {
        descriptors().values().forEach(Descriptor::close);
    }
}
