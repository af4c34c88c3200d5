package io.cglet.agent.pods;

import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.agent.base.StateDir;
import io.cglet.agent.report.history.Departure;
import io.cglet.agent.report.history.Departures;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.CgroupVersion;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** What the reconciler leaves on record of kills and of pods that are gone. */
class KillRecordTest {
    private static final String WEB = TestNode.pod(
            "web",
            "cglet/oom-kill: process",
            "containers: [{name: app, command: [x], resources: {limits: {memory: 64Mi}}}]");

    @TempDir
    Path folder;

    @ParameterizedTest
    @EnumSource
    void eachWorkersKillIsOneEventAtOnceOrAtTheNextStart(CgroupVersion version) {
        TestNode node = new TestNode(version);
        node.want(WEB);
        CgroupPath app = node.run("web/app").launch.cgroup();
        node.kernel.recordOomKill(app);
        node.settle();
        assertThat(node.messages("OOMKilled"))
                .singleElement()
                .asString()
                .contains("a process in container app", "64Mi");

        node.killAgent();
        node.kernel.recordOomKill(app);
        node.restartAgent();
        node.restartAgent();
        node.advanceSeconds(60);
        assertThat(node.messages("OOMKilled")).hasSize(2);
        assertThat(node.status("web", "/containerStatuses/0/restartCount")).isEqualTo("0");
    }

    private static void endAndLoseCgroup(TestNode node, String container, int kills) throws IOException {
        FakeRun run = node.run(container);
        for (int i = 0; i < kills; i++) {
            node.kernel.recordOomKill(run.launch.cgroup());
        }
        run.exit(0);
        node.kernel.cgroups().remove(run.launch.cgroup());
        node.settle();
    }

    @Test
    void killsWhoseCgroupWentWithTheContainerAreTakenFromThePodsCount() throws IOException {
        TestNode node = new TestNode(CgroupVersion.V2);
        node.want(WEB);
        endAndLoseCgroup(node, "web/app", 2);
        assertThat(node.messages("OOMKilled")).hasSize(2);
        node.advanceSeconds(20);
        endAndLoseCgroup(node, "web/app", 1);
        assertThat(node.messages("OOMKilled")).hasSize(3);
    }

    @Test
    void aContainerWhoseCgroupIsGoneIsNotChargedWithItsNeighboursKills() throws IOException {
        TestNode node = new TestNode(CgroupVersion.V2);
        node.want(TestNode.pod(
                "web", "cglet/oom-kill: process", "containers: [{name: a, command: [x]}, {name: b, command: [x]}]"));
        node.kernel.recordOomKill(node.run("web/b").launch.cgroup());
        endAndLoseCgroup(node, "web/a", 0);
        assertThat(node.messages("OOMKilled")).singleElement().asString().contains("in container b");
    }

    @ParameterizedTest
    @EnumSource
    void aKillBeforeTheRuntimeHasReportedTheStartIsAnEventAtOnce(CgroupVersion version) {
        TestNode node = new TestNode(version);
        node.runtime.beforeStart = launch -> {
            node.kernel.recordOomKill(launch.cgroup());
            node.pass();
        };
        node.want(WEB);
        assertThat(node.messages("OOMKilled")).hasSize(1);
    }

    private StateDir stateDir() throws IOException {
        StateDir stateDir = new StateDir(folder);
        Files.createDirectories(stateDir.departed());
        return stateDir;
    }

    @Test
    void theLastHundredPodsToGoAreKept() throws IOException {
        TestNode node = new TestNode();
        for (int i = 0; i < 103; i++) {
            node.want(WEB.replace("web", "web-" + i));
            node.want();
        }
        List<String> warnings = new ArrayList<>();
        node.departures.forEach(new Departures(stateDir(), Runnable::run, warnings::add));

        assertThat(Departures.read(stateDir(), warnings::add)).isEqualTo(node.departures.subList(3, 103));
        assertThat(warnings).isEmpty();
    }

    @Test
    void aDepartureInTheFirstFormatIsRead() throws IOException {
        try (InputStream sample = getClass().getResourceAsStream("departed-1.json")) {
            Files.copy(sample, stateDir().departed().resolve("000000000001.json"));
        }
        assertThat(Departures.read(stateDir(), warning -> {})).singleElement().satisfies(departure -> {
            assertThat(departure.reason()).isEqualTo(Departure.Reason.DELETED);
            assertThat(departure.pod().key().name()).isEqualTo("web-3");
            assertThat(departure.pod().container("app").lastExit()).isPresent();
        });
    }
}
