package io.cglet.agent.app;

import io.cglet.agent.base.Failures;
import io.cglet.agent.base.Folders;
import io.cglet.agent.base.net.RpcServer;
import io.cglet.agent.base.plugin.PluginHandler;
import io.cglet.agent.base.plugin.PluginWatcher;
import io.cglet.agent.base.plugin.RootDir;
import io.cglet.agent.base.plugin.ServiceSocket;
import io.cglet.agent.report.events.EventLog;
import io.cglet.cgroupfs.watch.Watcher;
import java.io.Closeable;
import java.io.IOException;
import java.nio.channels.ServerSocketChannel;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Executor;
import java.util.function.Consumer;

/** Serves the root folder: {@code kubelet.sock}, the pod-resources socket and the plugin watcher, unless a kubelet does. Thread-safe. */
final class RootDirService implements Closeable {
    private static final Duration AFTER_FAILURE = Duration.ofSeconds(1);

    /** See {@link ControlServer#onFirstClient}. */
    interface FirstClients {
        void await(ServerSocketChannel listener, Runnable task) throws IOException;
    }

    private final RootDirChoice choice;
    private final RootDir root;
    private final Watcher watcher;
    private final Executor workers;
    private final EventLog events;
    private final Resources opened = new Resources();
    private boolean closed;

    RootDirService(RootDirChoice choice, Watcher watcher, Executor workers, EventLog events) {
        this.choice = choice;
        this.root = choice.root();
        this.watcher = watcher;
        this.workers = workers;
        this.events = events;
    }

    void warn(String message) {
        events.warning(events.node(), "PluginRegistrationFailed", message);
    }

    /**
     * No failure keeps the agent from running the pods that need no plugin.
     *
     * @param yielded is run if a kubelet takes the folder over
     */
    synchronized void start(
            Map<String, PluginHandler> handlers,
            FirstClients clients,
            Consumer<RpcServer> registration,
            Consumer<RpcServer> podResources,
            Runnable yielded) {
        choice.note().ifPresent(note -> events.normal(events.node(), "KubeletFound", note));
        if (ServiceSocket.isServed(root.kubeletSocket())) {
            warn("A kubelet or another agent serves " + root.kubeletSocket()
                    + ", so no plugin registers with this one; give it another --root-dir");
            return;
        }
        try {
            Files.createDirectories(root.devicePlugins());
            Files.createDirectories(root.podResources());
            // As with a kubelet, the loss of its socket tells a device plugin to register again.
            for (Path file : Folders.list(root.devicePlugins())) {
                if (Files.readAttributes(file, BasicFileAttributes.class, LinkOption.NOFOLLOW_LINKS)
                        .isOther()) {
                    Files.deleteIfExists(file);
                }
            }
            ServiceSocket socket = listen(root.kubeletSocket(), clients, registration);
            listen(root.podResources().resolve("kubelet.sock"), clients, podResources);
            for (Path folder :
                    choice.yields() ? List.of(root.devicePlugins(), root.path()) : List.of(root.devicePlugins())) {
                opened.add(
                        watcher.onChange(folder, change -> workers.execute(() -> yieldToAnyKubelet(socket, yielded))));
            }
        } catch (IOException e) {
            warn("No device plugin can register in " + root.devicePlugins() + ": " + Failures.describe(e));
        }
        opened.add(new PluginWatcher(root, handlers, watcher, workers, this::warn))
                .start();
    }

    private ServiceSocket listen(Path path, FirstClients clients, Consumer<RpcServer> methods) throws IOException {
        ServiceSocket socket = opened.add(new ServiceSocket(path));
        clients.await(socket.listener(), () -> workers.execute(() -> serve(socket, path, methods)));
        return socket;
    }

    private void serve(ServiceSocket socket, Path path, Consumer<RpcServer> methods) {
        try {
            socket.serve(methods, workers);
        } catch (IOException | RuntimeException | OutOfMemoryError noDescriptorOrThread) {
            warn("Cannot serve " + path + ": " + Failures.describe(noDescriptorOrThread));
            var unused = watcher.after(AFTER_FAILURE, () -> workers.execute(() -> serve(socket, path, methods)));
        }
    }

    private synchronized void yieldToAnyKubelet(ServiceSocket socket, Runnable yielded) {
        boolean isTaken =
                socket.isReplaced() || (choice.yields() && root.kubeletsFile().isPresent());
        if (closed || (!isTaken && Files.exists(root.kubeletSocket()))) {
            return;
        }
        if (!isTaken && !choice.yields()) {
            warn(root.kubeletSocket() + " has been removed, so no device plugin can register there; restart cglet");
        } else {
            // The watches end with a folder that is cleared, as it is for a new kubelet, whose coming would then go
            // unseen.
            warn("A kubelet has taken over " + root.path()
                    + ", or it has been cleared, so cglet takes no more plugins there; restart cglet"
                    + (choice.yields() ? "" : " with another --root-dir"));
            try {
                close();
            } catch (IOException e) {
                events.failure(events.node(), "", e);
            }
            yielded.run();
        }
    }

    @Override
    public synchronized void close() throws IOException {
        closed = true;
        opened.close();
    }
}
