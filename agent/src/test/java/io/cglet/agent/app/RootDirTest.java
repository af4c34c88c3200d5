package io.cglet.agent.app;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.dataformat.yaml.YAMLMapper;
import io.cglet.agent.base.Folders;
import io.cglet.agent.base.StateDir;
import io.cglet.agent.base.plugin.RootDir;
import io.cglet.agent.base.plugin.ServiceSocket;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.config.ConfigSources;
import io.cglet.agent.pods.CheckpointFiles;
import io.cglet.agent.pods.PodCheckpoints;
import io.cglet.agent.policy.lifecycle.DesiredPod;
import io.cglet.agent.policy.lifecycle.PodState;
import io.cglet.agent.report.events.Event;
import io.cglet.agent.report.events.EventLog;
import io.cglet.agent.source.SourceSnapshot;
import io.cglet.cgroupfs.watch.Watcher;
import io.cglet.testing.Await;
import io.cglet.testing.ManualClock;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Beside a kubelet, whose part the test plays in a folder of its own. */
class RootDirTest {
    @TempDir
    Path dir;

    @AutoClose
    private final Watcher watcher = new Watcher();

    @AutoClose
    private final Resources opened = new Resources();

    private final List<Event> events = new CopyOnWriteArrayList<>();
    private final AtomicBoolean yielded = new AtomicBoolean();
    private RootDir kubelets;
    private RootDir own;

    RootDirTest() throws IOException {}

    @BeforeEach
    void makeFolders() throws IOException {
        kubelets = new RootDir(dir.resolve("kubelet"));
        own = new RootDir(dir.resolve("own"));
        Files.createDirectories(kubelets.devicePlugins());
    }

    private RootDirService serve(RootDirChoice choice) {
        RootDirService service = opened.add(new RootDirService(
                choice, watcher, Runnable::run, new EventLog(new ManualClock(), "node", events::add)));
        service.start(Map.of(), (listener, task) -> {}, server -> {}, server -> {}, () -> yielded.set(true));
        return service;
    }

    @Test
    void aKubeletThatIsSetUpOrRunningKeepsItsFolder() throws IOException {
        assertThat(RootDirChoice.besideAnyKubelet(kubelets, own).root()).isEqualTo(kubelets);
        try (ServiceSocket running = new ServiceSocket(kubelets.kubeletSocket())) {
            assertThat(RootDirChoice.besideAnyKubelet(kubelets, own).root()).isEqualTo(own);

            serve(new RootDirChoice(kubelets, false, Optional.empty())).close();
            assertThat(running.isReplaced()).isFalse();
            assertThat(kubelets.kubeletSocket()).exists();
            assertThat(kubelets.pluginsRegistry()).doesNotExist();
        }
        Files.delete(kubelets.kubeletSocket());
        Files.createFile(kubelets.path().resolve("cpu_manager_state"));
        serve(RootDirChoice.besideAnyKubelet(kubelets, own));

        assertThat(ServiceSocket.isServed(own.kubeletSocket())).isTrue();
        assertThat(kubelets.devicePlugins()).isEmptyDirectory();
        assertThat(events)
                .map(Event::message)
                .satisfiesExactly(
                        first -> assertThat(first).contains("another --root-dir"),
                        second -> assertThat(second).contains("This machine has a kubelet"));
    }

    @Test
    void aKubeletThatComesLaterIsLeftItsSocket() throws IOException {
        RootDirService service = serve(RootDirChoice.besideAnyKubelet(kubelets, own));
        try (ServiceSocket running = new ServiceSocket(kubelets.kubeletSocket())) {
            Await.until(() -> assertThat(yielded).isTrue());
            service.close();

            assertThat(running.isReplaced()).isFalse();
            assertThat(ServiceSocket.isServed(kubelets.kubeletSocket())).isTrue();
            assertThat(events).singleElement().matches(it -> it.message().contains("A kubelet has taken over"));
        }
    }

    @Test
    void soIsOneThatHasOnlyBeenSetUp() throws IOException {
        serve(RootDirChoice.besideAnyKubelet(kubelets, own));
        Files.createFile(kubelets.path().resolve("config.yaml"));

        Await.until(() -> assertThat(yielded).isTrue());
        assertThat(ServiceSocket.isServed(kubelets.kubeletSocket())).isFalse();
    }

    @Test
    void aFolderThatIsClearedIsNotWatchedAgain() throws IOException {
        serve(RootDirChoice.besideAnyKubelet(kubelets, own));
        Folders.remove(kubelets.devicePlugins());

        Await.until(() -> assertThat(yielded).isTrue());
        assertThat(events).singleElement().matches(it -> it.message().contains("has been cleared"));
    }

    @Test
    void aLongPathIsServedAndOnlyOldSocketsAreRemoved() throws IOException {
        RootDir deep = new RootDir(dir.resolve("x".repeat(120)));
        Path checkpoint =
                Files.createFile(Files.createDirectories(deep.devicePlugins()).resolve("a-plugins-file"));
        opened.add(new ServiceSocket(deep.devicePlugins().resolve("old.sock")));

        serve(new RootDirChoice(deep, false, Optional.empty()));

        assertThat(Folders.list(deep.devicePlugins())).containsExactly(checkpoint, deep.kubeletSocket());
        assertThat(ServiceSocket.isServed(deep.kubeletSocket())).isTrue();
        assertThat(events).isEmpty();
    }

    @Test
    void theAgentThatStopsANodesPodsFindsItsFolderInTheFirstFormat() throws IOException {
        StateDir state = new StateDir(dir);
        Files.writeString(dir.resolve("root-dir.json"), "{\"version\": 1, \"data\": {\"path\": \"/srv/root\"}}");
        AgentOptions alone = new AgentOptions(
                AgentOptions.Role.DAEMON,
                state,
                List.of(),
                InputStream.nullInputStream(),
                new ConfigSources(List.of(), Optional.empty(), Optional.empty(), List.of()),
                Optional.empty(),
                true,
                Optional.empty(),
                Optional.empty(),
                Optional.empty());
        assertThat(RootDirChoice.of(alone, kubelets, warning -> {}).root().path())
                .isEqualTo(dir.resolve("kubelet"));

        Pod pod = Pod.of((ObjectNode)
                new YAMLMapper().readTree("{metadata: {name: p, uid: u}, spec: {containers: [{name: app}]}}"));
        PodState bound = PodState.create(
                "u",
                new DesiredPod(pod, SourceSnapshot.CLUSTER, Optional.empty(), Optional.empty()),
                pod,
                new ManualClock().now());
        new CheckpointFiles(Files.createDirectories(state.podStates()), Runnable::run, warning -> {})
                .save(new PodCheckpoints.Stored("boot", bound));

        assertThat(RootDirChoice.of(alone, kubelets, warning -> {}).root().path())
                .hasToString("/srv/root");
    }
}
