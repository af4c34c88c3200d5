package io.cglet.cgroupfs.watch;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.cglet.cgroupfs.linux.Descriptor;
import io.cglet.cgroupfs.linux.Errno;
import io.cglet.cgroupfs.linux.KernelException;
import io.cglet.cgroupfs.linux.Libc;
import io.cglet.cgroupfs.watch.FileChange.Kind;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/** One inotify instance. The kernel keeps a single watch per inode, which all who ask for that inode share. */
final class Inotify {
    private static final int IN_MODIFY = 0x2;
    private static final int IN_ATTRIB = 0x4;
    private static final int IN_CLOSE_WRITE = 0x8;
    private static final int IN_MOVED_FROM = 0x40;
    private static final int IN_MOVED_TO = 0x80;
    private static final int IN_CREATE = 0x100;
    private static final int IN_DELETE = 0x200;
    private static final int IN_DELETE_SELF = 0x400;
    private static final int IN_MOVE_SELF = 0x800;
    private static final int IN_Q_OVERFLOW = 0x4000;
    private static final int IN_ISDIR = 0x40000000;
    private static final int WANTED = IN_MODIFY
            | IN_ATTRIB
            | IN_CLOSE_WRITE
            | IN_MOVED_FROM
            | IN_MOVED_TO
            | IN_CREATE
            | IN_DELETE
            | IN_DELETE_SELF
            | IN_MOVE_SELF;

    static {
        Libc.bind(Inotify.class);
    }

    private final Descriptor descriptor;
    private final Map<Integer, List<Subscription>> byWatchNumber = new HashMap<>();
    private final byte[] buffer = new byte[16 * 1024];

    Inotify() throws KernelException {
        int flags = Descriptor.CLOSE_ON_EXEC | Descriptor.NON_BLOCKING;
        try {
            descriptor = Descriptor.adopt(Libc.call("watch files", () -> inotify_init1(flags)), "inotify");
        } catch (KernelException e) {
            throw e.errno() == Errno.EMFILE ? e.because("raise the sysctl fs.inotify.max_user_instances") : e;
        }
    }

    private static native int inotify_init1(int flags);

    private static native int inotify_add_watch(int fd, byte[] path, int mask);

    private static native int inotify_rm_watch(int fd, int watchNumber);

    Descriptor descriptor() {
        return descriptor;
    }

    synchronized Watch add(Path path, Consumer<FileChange> callback) throws KernelException {
        byte[] name = Libc.cString(path.toString());
        int number;
        try {
            number = Libc.call("watch " + path, () -> inotify_add_watch(descriptor.number(), name, WANTED));
        } catch (KernelException e) {
            throw e.errno() == Errno.ENOSPC ? e.because("raise the sysctl fs.inotify.max_user_watches") : e;
        }
        Subscription subscription = new Subscription(number, callback);
        byWatchNumber.computeIfAbsent(number, n -> new ArrayList<>()).add(subscription);
        return subscription;
    }

    /** Reads waiting events and returns the calls that they ask for, to be made without this object's lock. */
    synchronized List<Runnable> read() throws KernelException {
        ByteBuffer events = ByteBuffer.wrap(buffer, 0, descriptor.read(buffer)).order(ByteOrder.nativeOrder());
        List<Runnable> calls = new ArrayList<>();
        while (events.hasRemaining()) {
            int number = events.getInt();
            Kind kind = kindOf(events.getInt());
            events.position(events.position() + Integer.BYTES); // The cookie, which pairs the halves of a rename.
            byte[] paddedName = new byte[events.getInt()];
            events.get(paddedName);
            FileChange change = new FileChange(new String(paddedName, UTF_8).replace("\0", ""), kind);
            for (Subscription subscription : subscribers(number, kind)) {
                calls.add(() -> subscription.deliver(change));
            }
            if (kind == Kind.GONE) {
                forget(number);
            }
        }
        return calls;
    }

    synchronized void close() {
        descriptor.close();
    }

    private List<Subscription> subscribers(int number, Kind kind) {
        return kind == Kind.OVERFLOW
                ? byWatchNumber.values().stream().flatMap(List::stream).toList()
                : byWatchNumber.getOrDefault(number, List.of());
    }

    private static Kind kindOf(int mask) {
        return switch (mask & ~IN_ISDIR) {
            case IN_MODIFY -> Kind.MODIFIED;
            case IN_CLOSE_WRITE -> Kind.CLOSED_AFTER_WRITE;
            case IN_CREATE -> Kind.CREATED;
            case IN_MOVED_TO -> Kind.MOVED_IN;
            case IN_DELETE, IN_MOVED_FROM -> Kind.REMOVED;
            case IN_ATTRIB -> Kind.ATTRIBUTES;
            case IN_Q_OVERFLOW -> Kind.OVERFLOW;
            // One call, such as a truncate that also clears a set-id bit, can set both IN_MODIFY and IN_ATTRIB.
            default -> (mask & IN_MODIFY) != 0 ? Kind.MODIFIED : Kind.GONE;
        };
    }

    private synchronized void remove(Subscription subscription) {
        List<Subscription> sharers = byWatchNumber.get(subscription.number);
        if (sharers != null && sharers.remove(subscription) && sharers.isEmpty()) {
            forget(subscription.number);
        }
    }

    private void forget(int number) {
        if (byWatchNumber.remove(number) != null) {
            // Fails only if the kernel has dropped the watch by itself.
            inotify_rm_watch(descriptor.number(), number);
        }
    }

    private final class Subscription implements Watch {
        private final int number;
        private final Consumer<FileChange> callback;
        private volatile boolean closed;

        Subscription(int number, Consumer<FileChange> callback) {
            this.number = number;
            this.callback = callback;
        }

        void deliver(FileChange change) {
            if (!closed) {
                callback.accept(change);
            }
        }

        @Override
        public void close() {
            closed = true;
            remove(this);
        }
    }
}
