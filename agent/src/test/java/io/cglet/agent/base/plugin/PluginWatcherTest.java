package io.cglet.agent.base.plugin;

import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.agent.base.Threads;
import io.cglet.cgroupfs.watch.Watcher;
import io.cglet.testing.Await;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class PluginWatcherTest {
    @TempDir
    Path dir;

    @AutoClose
    private final Watcher watcher = new Watcher();

    @AutoClose("shutdownNow")
    private final ExecutorService threads = Threads.pool("test", 2);

    @AutoClose
    private PluginWatcher plugins;

    private final List<String> calls = new CopyOnWriteArrayList<>();
    private final List<String> warnings = new CopyOnWriteArrayList<>();
    private volatile boolean refuses;
    private Path registry;

    PluginWatcherTest() throws IOException {}

    @BeforeEach
    void create() {
        RootDir root = new RootDir(dir);
        registry = root.pluginsRegistry();
        PluginHandler handler = new PluginHandler() {
            @Override
            public CompletableFuture<Void> register(Plugin plugin) {
                if (refuses) {
                    return CompletableFuture.failedFuture(new IOException("no common version"));
                }
                calls.add("+" + plugin.name() + " " + plugin.endpoint().getFileName());
                return CompletableFuture.completedFuture(null);
            }

            @Override
            public void deregister(Plugin plugin) {
                calls.add("-" + plugin.name());
            }
        };
        plugins = new PluginWatcher(root, Map.of("CSIPlugin", handler), watcher, threads, warnings::add);
    }

    private FakePluginServer serve(String socket, String type, String name, String endpoint) throws IOException {
        return new FakePluginServer(registry.resolve(socket))
                .registersAs(type, name, endpoint, "1.0.0")
                .start();
    }

    @Test
    void findsSocketsThatWereThereAndThoseInNewFoldersButNoHiddenOne() throws Exception {
        try (var early = serve("a.sock", "CSIPlugin", "a", "");
                var hidden = serve(".c.sock", "CSIPlugin", "c", "")) {
            plugins.start();
            Await.until(() -> assertThat(early.statuses).containsExactly(""));
            try (var late = serve("deep/er/b.sock", "CSIPlugin", "b", "unix:///plugins/csi.sock")) {
                Await.until(() -> assertThat(late.statuses).containsExactly(""));
            }
            Await.until(() -> assertThat(calls).containsExactly("+a a.sock", "+b csi.sock", "-b"));
            assertThat(hidden.statuses).isEmpty();
        }
    }

    @Test
    void aPluginThatRestartsIsRegisteredAgain() throws Exception {
        plugins.start();
        try (var first = serve("a.sock", "CSIPlugin", "old", "")) {
            Await.until(() -> assertThat(first.statuses).containsExactly(""));
            first.kill();
            try (var second = serve("a.sock", "CSIPlugin", "new", "")) {
                Await.until(() -> assertThat(second.statuses).contains(""));
                Await.until(() ->
                        assertThat(calls).startsWith("+old a.sock", "-old").endsWith("+new a.sock"));
            }
        }
    }

    @Test
    void aRefusedPluginIsToldWhyAndOfferedAgain() throws Exception {
        refuses = true;
        plugins.start();
        try (var refused = serve("a.sock", "CSIPlugin", "a", "");
                var unknown = serve("b.sock", "Toaster", "b", "")) {
            Await.until(() -> assertThat(refused.statuses).contains("no common version"));
            refuses = false;
            Await.until(() -> assertThat(calls).containsExactly("+a a.sock"));
            Await.until(() -> assertThat(warnings)
                    .anyMatch(it -> it.contains("b.sock") && it.contains("no plugin of the type Toaster")));
            assertThat(unknown.statuses).doesNotContain("");
        }
    }
}
