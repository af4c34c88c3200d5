package io.cglet.agent.base.plugin;

import io.cglet.agent.base.Failures;
import io.cglet.agent.base.Futures;
import io.cglet.cgroupfs.watch.FileChange;
import io.cglet.cgroupfs.watch.Watch;
import io.cglet.cgroupfs.watch.Watcher;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Finds the sockets in {@code plugins_registry} and its folders, and registers each with the handler of its plugin's type. */
public final class PluginWatcher implements Closeable {
    private static final Duration FIRST_RETRY = Duration.ofMillis(500);
    private static final Duration LONGEST_RETRY = Duration.ofMinutes(2);
    private static final int MOST_DEPTH = 8;
    private static final int TYPE_BITS = 0xf000;
    private static final int SOCKET = 0xc000;

    /** A socket exists a moment before it is listened on, so the first failures say nothing about its plugin. */
    private static final int FAILURES_BEFORE_WARNING = 3;

    private final Path folder;
    private final Map<String, PluginHandler> handlers;
    private final Watcher watcher;
    private final Executor executor;
    private final Consumer<String> warnings;
    private final Map<Path, Watch> watches = new HashMap<>();
    private final Map<Path, Socket> sockets = new HashMap<>();
    private boolean closed;

    /** Tells a socket from the next one at its path, which may well get the same inode. */
    private record Identity(Object inode, Object changed) {}

    /** @param handlers by the type that a plugin gives, such as {@code CSIPlugin} */
    public PluginWatcher(
            RootDir root,
            Map<String, PluginHandler> handlers,
            Watcher watcher,
            Executor executor,
            Consumer<String> warnings) {
        this.folder = root.pluginsRegistry();
        this.handlers = Map.copyOf(handlers);
        this.watcher = watcher;
        this.executor = executor;
        this.warnings = warnings;
    }

    /** Creates the folder, and follows it from now on. A failure is a warning, and is tried again. */
    public synchronized void start() {
        if (closed) {
            return;
        }
        Map<Path, Identity> found = new HashMap<>();
        Set<Path> folders = new HashSet<>();
        try {
            Files.createDirectories(folder);
            search(folder, 0, folders, found);
        } catch (IOException e) {
            warnings.accept("No plugin can register in " + folder + ": " + Failures.describe(e));
            var unused = watcher.after(LONGEST_RETRY, () -> executor.execute(this::start));
            return;
        }
        Set.copyOf(watches.keySet()).stream()
                .filter(path -> !folders.contains(path))
                .forEach(this::unwatch);
        found.keySet().forEach(path -> sockets.computeIfAbsent(path, Socket::new));
        List.copyOf(sockets.values()).forEach(socket -> socket.found(Optional.ofNullable(found.get(socket.path))));
    }

    private void search(Path in, int depth, Set<Path> folders, Map<Path, Identity> found) throws IOException {
        folders.add(in);
        if (!watches.containsKey(in)) {
            watches.put(in, watcher.onChange(in, change -> executor.execute(() -> changed(in, change))));
        }
        try (var entries = Files.newDirectoryStream(in, "[!.]*")) {
            for (Path entry : entries) {
                try {
                    Map<String, Object> stat = Files.readAttributes(entry, "unix:mode,ino,lastModifiedTime");
                    if (((Integer) Objects.requireNonNull(stat.get("mode")) & TYPE_BITS) == SOCKET) {
                        found.put(
                                entry,
                                new Identity(
                                        Objects.requireNonNull(stat.get("ino")),
                                        Objects.requireNonNull(stat.get("lastModifiedTime"))));
                    } else if (depth < MOST_DEPTH && Files.isDirectory(entry, LinkOption.NOFOLLOW_LINKS)) {
                        search(entry, depth + 1, folders, found);
                    }
                } catch (IOException e) {
                    if (Files.exists(entry)) {
                        warnings.accept("No plugin can register at " + entry + ": " + Failures.describe(e));
                    }
                }
            }
        }
    }

    private synchronized void changed(Path in, FileChange change) {
        if (change.kind() == FileChange.Kind.GONE) {
            unwatch(in);
        } else if (change.kind() == FileChange.Kind.REMOVED) {
            Optional.ofNullable(sockets.get(in.resolve(change.name())))
                    .ifPresent(socket -> socket.found(Optional.empty()));
        }
        if (change.kind() != FileChange.Kind.MODIFIED && change.kind() != FileChange.Kind.CLOSED_AFTER_WRITE) {
            start();
        }
    }

    private void unwatch(Path path) {
        Optional.ofNullable(watches.remove(path)).ifPresent(Watch::close);
    }

    /** The handlers are not told: an agent that ends leaves its node's plugins as they are. */
    @Override
    public synchronized void close() {
        closed = true;
        Set.copyOf(watches.keySet()).forEach(this::unwatch);
        sockets.values().forEach(socket -> socket.retry.close());
    }

    /** One path. Its state is guarded by the watcher's lock. */
    private final class Socket {
        private final Path path;
        private Optional<Identity> identity = Optional.empty();
        private int generation;
        private Optional<Runnable> registration = Optional.empty();
        private boolean asking;
        private int failures;
        private String lastWarning = "";
        private Watch retry = () -> {};

        Socket(Path path) {
            this.path = path;
        }

        void found(Optional<Identity> now) {
            if (!now.equals(identity)) {
                identity = now;
                generation++;
                failures = 0;
                retry.close();
                registration.ifPresent(Runnable::run);
                registration = Optional.empty();
                register();
            }
        }

        private void register() {
            if (asking || closed || registration.isPresent()) {
                return;
            }
            if (identity.isEmpty()) {
                sockets.remove(path, this);
                return;
            }
            asking = true;
            int asked = generation;
            var unused = Futures.orFailed(() -> Handshake.with(path, handlers, executor))
                    .whenCompleteAsync((undo, failure) -> answered(asked, undo, failure), executor);
        }

        private void answered(int asked, @Nullable Runnable undo, @Nullable Throwable failure) {
            synchronized (PluginWatcher.this) {
                asking = false;
                if (asked != generation) {
                    Optional.ofNullable(undo).ifPresent(Runnable::run);
                    register();
                } else if (failure == null) {
                    registration = Optional.ofNullable(undo);
                    lastWarning = "";
                } else if (!closed) {
                    failed("The plugin at " + path + " is not registered: " + Failures.describeAny(failure));
                }
            }
        }

        private void failed(String warning) {
            if (++failures >= FAILURES_BEFORE_WARNING && !warning.equals(lastWarning)) {
                lastWarning = warning;
                warnings.accept(warning);
            }
            long millis = Math.min(FIRST_RETRY.toMillis() << Math.min(failures - 1, 16), LONGEST_RETRY.toMillis());
            retry = watcher.after(Duration.ofMillis(millis), () -> executor.execute(this::registerAgain));
        }

        private void registerAgain() {
            synchronized (PluginWatcher.this) {
                register();
            }
        }
    }
}
