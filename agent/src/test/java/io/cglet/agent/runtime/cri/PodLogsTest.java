package io.cglet.agent.runtime.cri;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.agent.base.Folders;
import io.cglet.agent.base.StateDir;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.report.events.Event;
import io.cglet.agent.runtime.ContainerId;
import io.cglet.agent.runtime.LogQuery;
import io.cglet.agent.runtime.PodContext;
import io.cglet.agent.runtime.Sandbox;
import io.cglet.cgroupfs.CgroupSettings;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** Where the logs of pods from images are, and when they go. */
class PodLogsTest extends CriFixture {
    private Path logsOf(PodContext pod) {
        return folder.resolve("var/log/pods/default_web_" + pod.uid());
    }

    private List<String> links() throws IOException {
        return Folders.list(folder.resolve("var/log/containers")).stream()
                .map(it -> String.valueOf(it.getFileName()))
                .toList();
    }

    /** Starts a run, and writes a line where the runtime has been told to. */
    private void runAndLog(PodContext pod, int attempt, String line) throws IOException {
        run(pod, attempt, CgroupSettings.DEFAULTS, Map.of());
        Path log = Path.of(
                cri.sandboxOfLastContainer.getLogFolder(),
                cri.containers.get(cri.containers.size() - 1).getLogPath());
        Files.writeString(log, "2026-01-01T00:00:00Z stdout F " + line + "\n");
    }

    private String read(PodContext pod, int attempt) throws IOException {
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        runtime.copyLog(new ContainerId(pod.uid(), pod.pod().key(), "app", attempt), LogQuery.ALL, () -> false, out);
        return out.toString(UTF_8).strip();
    }

    private void loseSandbox(PodContext pod) {
        Sandbox sandbox = prepare(pod);
        cri.kill(sandbox.id());
        sandbox.lost().join();
    }

    @Test
    void theLastTwoRunsHaveTheKubeletsFilesAndLinksUntilThePodGoes() throws IOException {
        PodContext pod = ofImage("app:1", "");
        PodContext other = ofImage("app:1", "");
        runAndLog(other, 0, "other");
        for (int attempt = 0; attempt < 3; attempt++) {
            runAndLog(pod, attempt, "run " + attempt);
        }

        assertThat(logsOf(pod).resolve("app").toFile().list()).containsOnly("1.log", "2.log");
        assertThat(links())
                .containsExactly(
                        "web_default_app-container1.log",
                        "web_default_app-container3.log",
                        "web_default_app-container4.log");
        assertThat(folder.resolve("var/log/containers/web_default_app-container4.log"))
                .content()
                .contains("run 2");
        assertThat(read(pod, 1)).isEqualTo("run 1");

        runtime.stopSandbox(pod.uid()).join();
        assertThat(read(pod, 2)).isEqualTo("run 2");
        runtime.forgetPod(pod.uid());
        assertThat(logsOf(pod)).doesNotExist();
        assertThat(links()).containsExactly("web_default_app-container1.log");
    }

    @Test
    void aContainerThatAnEditRemovesTakesItsLogsAlong() throws IOException {
        PodContext pod = ofImage("app:1", "");
        runAndLog(pod, 0, "a");

        runtime.forgetContainer(pod.uid(), "app");

        assertThat(logsOf(pod).resolve("app")).doesNotExist();
        assertThat(links()).isEmpty();
    }

    @Test
    void aSandboxOfTheFirstReleaseKeepsItsFolderAndItsSuccessorTakesTheLogsOver() throws IOException {
        PodContext pod = ofImage("app:1", "");
        prepare(pod);
        Files.delete(folder.resolve("sandboxes/" + pod.uid() + "/logs"));
        Folders.remove(logsOf(pod));
        start("");

        runAndLog(pod, 0, "old");
        assertThat(folder.resolve("sandboxes/" + pod.uid() + "/containers/app/0.log"))
                .exists();
        assertThat(read(pod, 0)).isEqualTo("old");
        assertThat(links()).isEmpty();

        loseSandbox(pod);
        runAndLog(pod, 1, "new");
        assertThat(logsOf(pod).resolve("app").toFile().list()).containsOnly("0.log", "1.log");
        assertThat(read(pod, 0) + " " + read(pod, 1)).isEqualTo("old new");
    }

    @Test
    void anotherPodLogsDirCountsFromTheNextSandbox() throws IOException {
        PodContext pod = ofImage("app:1", "");
        runAndLog(pod, 0, "a");
        start("podLogsDir: elsewhere");
        runAndLog(pod, 1, "b");
        assertThat(logsOf(pod).resolve("app/1.log")).exists();

        loseSandbox(pod);
        runAndLog(pod, 2, "c");

        assertThat(folder.resolve("elsewhere/default_web_" + pod.uid() + "/app")
                        .toFile()
                        .list())
                .containsOnly("1.log", "2.log");
        assertThat(logsOf(pod)).doesNotExist();
        assertThat(links()).containsExactly("web_default_app-container3.log");
    }

    @Test
    void logsCountTowardsTheContainersStorage() throws IOException {
        PodContext pod = ofImage("app:1", "");
        runAndLog(pod, 0, "x".repeat(1 << 20));

        assertThat(runtime.storage(pod.uid()).onStateDisk().bytes()).isBetween(1L << 20, 1100L << 10);
    }

    @Test
    void aLinkThatCannotBeMadeIsReportedAndTheContainerRuns() throws IOException {
        Files.createFile(Files.createDirectories(folder.resolve("var/log")).resolve("containers"));

        assertThat(run(ofImage("app:1", "")).pid()).isPresent();
        assertThat(events).map(Event::reason).contains("Degraded");
    }

    @Test
    void theNameOfALinkIsCutToWhatAFileSystemTakes() throws IOException {
        PodLogs logs = new PodLogs(new StateDir(folder), folder.resolve("var/log/containers"), "u");
        NamespacedName pod = new NamespacedName("default", "p".repeat(190));
        Files.createDirectories(folder.resolve("sandboxes/u"));
        logs.placeIn(folder.resolve("pods"), pod);

        logs.link(new ContainerId("u", pod, "app", 0), "a".repeat(64));

        assertThat(links()).singleElement().asString().hasSize(255).endsWith("a.log");
    }
}
