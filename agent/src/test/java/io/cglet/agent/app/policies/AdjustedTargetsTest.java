package io.cglet.agent.app.policies;

import static io.cglet.agent.app.policies.PolicyNode.MI;
import static io.cglet.agent.app.policies.PolicyNode.policy;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.annotation.JsonSubTypes;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.cglet.agent.base.StoredFiles;
import io.cglet.agent.pods.FakeMeter;
import io.cglet.agent.policy.resources.Adjustment;
import io.cglet.agent.policy.resources.Amounts;
import io.cglet.agent.report.events.Event;
import io.cglet.agent.report.history.Recommendation;
import io.cglet.agent.report.history.Watched;
import io.cglet.agent.report.targets.TargetRecord;
import io.cglet.agent.report.targets.TargetRecords;
import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.stats.Pressure;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Assertions;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The adjustments, on what cglet did not start. */
class AdjustedTargetsTest {
    private static final String GROWS =
            policy("db", "cglet/memory-ceiling: 200Mi", "unit: db", "limits: {memory: 64Mi}");
    private static final String PROTECTED =
            policy("db", "cglet/protect: cpu", "unit: db", "limits: {cpu: 1, memory: 64Mi}");

    @TempDir
    Path root;

    private PolicyNode node;
    private CgroupPath db;

    @BeforeEach
    void boot() throws IOException {
        node = new PolicyNode(root, CgroupVersion.V2);
        db = node.service("db.service");
    }

    private void use(long heldMi) {
        node.kernel.setMemoryUse(db, new Bytes(heldMi * MI), Bytes.ZERO);
        node.kernel.recordShortage(db);
        node.advance(Duration.ofMillis(200));
    }

    private long mebibytes(String file) throws IOException {
        return Long.parseLong(node.read(db, file)) / MI;
    }

    private String dropIns() throws IOException {
        return String.join("", node.systemd.runtimeFiles().values());
    }

    @Test
    void aUnitsMemoryLimitGrowsOutlivesAReloadAndTheAgentAndIsGivenBack() throws IOException {
        Map<String, String> own = node.files(db);
        node.want(GROWS);
        assertThat(mebibytes("memory.high")).isEqualTo(56);

        use(56);
        use(84);
        assertThat(List.of(mebibytes("memory.max"), mebibytes("memory.high"))).containsExactly(144L, 126L);
        assertThat(node.messages("Adjusted"))
                .hasSize(2)
                .allMatch(it -> it.startsWith("For unit db.service: cglet/memory-ceiling sets"));
        assertThat(node.messages("DriftRepaired")).isEmpty();
        assertThat(dropIns()).doesNotContain("MemoryHigh");

        node.systemd.reload();
        node.restartAgent();
        assertThat(node.systemd.killed).isEmpty();
        assertThat(mebibytes("memory.max")).isEqualTo(144);

        use(10);
        node.advanceSeconds(150);
        assertThat(mebibytes("memory.max")).isEqualTo(64);
        node.want();
        assertThat(node.files(db)).isEqualTo(own);
        assertThat(dropIns()).isEmpty();
        assertThat(node.undos).isEmpty();
    }

    @Test
    void anEditOrANewRunDropsTheRaise() throws IOException {
        node.want(GROWS);
        use(56);
        node.systemd.stop("db.service");
        node.systemd.start("db.service");
        node.announce(db);
        assertThat(mebibytes("memory.max")).isEqualTo(64);

        use(56);
        use(10);
        node.wantLater(policy("db", "", "unit: db", "limits: {memory: 64Mi}"));
        node.restartAgent();
        assertThat(node.files(db))
                .containsEntry("memory.max", Long.toString(64 * MI))
                .containsEntry("memory.high", "max");
        assertThat(dropIns()).contains("MemoryMax=" + 64 * MI);
    }

    @Test
    void eachRunOfAUnitHasTheRaisedCpuLimitForItsTime() throws IOException {
        node.want(policy("db", "cglet/startup-cpu: 2 for=30s", "unit: db", "limits: {cpu: 100m}"));
        for (int run = 0; run < 2; run++) {
            node.advanceSeconds(29);
            assertThat(node.read(db, "cpu.max")).isEqualTo("200000 100000");
            node.advanceSeconds(2);
            assertThat(node.read(db, "cpu.max")).isEqualTo("10000 100000");
            node.systemd.stop("db.service");
            node.systemd.start("db.service");
            node.announce(db);
        }
    }

    private CgroupPath busyBackupBesideAStalledDatabase(String backupResources) throws IOException {
        CgroupPath backup = node.service("backup.service", "CPUWeight=50");
        CgroupPath unselected = node.service("other.service");
        node.want(PROTECTED, policy("backup", "cglet/pids: '50'", "unit: backup", backupResources));
        node.meter.loads.put(db, () -> new FakeMeter.Load(Map.of(Pressure.Resource.CPU, 0.5), 0.2, 0));
        List.of(backup, unselected).forEach(it -> node.meter.loads.put(it, () -> new FakeMeter.Load(Map.of(), 3.2, 0)));
        node.advanceSeconds(2);
        assertThat(node.files(backup)).containsEntry("cpu.max", "10000 100000").containsEntry("cpu.weight", "1");
        assertThat(node.read(unselected, "cpu.max")).isEqualTo("max 100000");
        return backup;
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            ''                                     | max 100000    | 50
            requests: {cpu: 1}, limits: {cpu: 4}   | 400000 100000 | 39
            """)
    void aLowerTargetIsHeldBackWithoutSystemdKnowing(String resources, String quota, String weight) throws IOException {
        CgroupPath backup = busyBackupBesideAStalledDatabase(resources);
        assertThat(dropIns()).doesNotContain("CPUQuota=10.00%", "CPUWeight=1\n");
        assertThat(node.undos)
                .singleElement()
                .satisfies(undo -> assertThat(CgroupVersion.V2.render(undo.safe(), new Bytes(1)))
                        .map(it -> it.file() + " " + it.text())
                        .contains("cpu.max " + quota, "cpu.weight " + weight));

        node.meter.loads.put(db, () -> FakeMeter.Load.IDLE);
        node.advanceSeconds(4);

        assertThat(node.files(backup)).containsEntry("cpu.max", quota).containsEntry("cpu.weight", weight);
        assertThat(node.undos).isEmpty();
        assertThat(node.events.all()).map(Event::reason).doesNotContain("DriftRepaired", "Restored", "CannotEnforce");
    }

    @Test
    void theNextAgentTakesOffAThrottleThatWasLeft() throws IOException {
        CgroupPath backup = busyBackupBesideAStalledDatabase("");
        node.complete = false;
        node.wantLater();

        node.restartAgent();

        assertThat(node.files(backup))
                .containsEntry("cpu.max", "max 100000")
                .containsEntry("cpu.weight", "50")
                .containsEntry("pids.max", "50");
    }

    @Test
    void aTargetGetsTheSizesOfItsHistory() throws IOException {
        Recommendation.Sizes sizes = new Recommendation.Sizes(new Amounts(2000, 90 * MI), new Amounts(0, 900 * MI));
        node.meter.recommendations = () -> List.of(new Recommendation(
                "default",
                "ResourcePolicy",
                "db",
                List.of(new Recommendation.Advice(
                        "db.service", false, Duration.ofHours(1), sizes, Optional.of(sizes), List.of(), List.of()))));

        node.want(policy(
                "db",
                "cglet/autosize: memory=32Mi..256Mi",
                "unit: db",
                "requests: {cpu: 500m, memory: 32Mi}, limits: {memory: 128Mi}"));

        assertThat(List.of(mebibytes("memory.low"), mebibytes("memory.max"))).containsExactly(90L, 256L);
        assertThat(node.read(db, "cpu.weight")).isEqualTo("20");
        assertThat(node.watched()).singleElement().extracting(Watched::limits).isEqualTo(new Amounts(0, 256 * MI));
    }

    @Test
    void cgroupV1RefusesWhatItLacks() throws IOException {
        node = new PolicyNode(Files.createDirectory(root.resolve("v1")), CgroupVersion.V1);
        node.service("db.service");

        node.want(GROWS);

        assertThat(node.status("db")).contains("cglet/memory-ceiling is not in force: it needs cgroup v2");
        assertThat(node.undos).isEmpty();
    }

    @Test
    void everyStoredAdjustmentIsReadAndWrittenAsItWas() throws IOException {
        Path file = Files.createDirectories(node.stateDir.targets()).resolve(StoredFiles.nameFor(db.toString()));
        try (InputStream sample = getClass().getResourceAsStream("target-adjusted-1.json")) {
            Files.copy(sample, file);
        }
        JsonNode stored = new ObjectMapper().readTree(file.toFile());
        TargetRecords records = new TargetRecords(node.stateDir, Assertions::fail);

        TargetRecord record = records.load("boot-1").get(0);
        records.save(record);

        assertThat(new ObjectMapper().readTree(file.toFile())).isEqualTo(stored);
        assertThat(record.adjusted().orElseThrow().adjustments())
                .hasSize(Adjustment.class.getAnnotation(JsonSubTypes.class).value().length);
        assertThat(record.lasting().settings()).isEmpty();
    }

    @Test
    void whatTheOwnerSetsDuringAHoldIsWhatItGetsBack() throws IOException {
        CgroupPath backup = busyBackupBesideAStalledDatabase("");
        node.systemd.setProperty("backup.service", true, List.of("CPUQuota=200%"));
        node.advanceSeconds(1);
        assertThat(node.read(backup, "cpu.max")).isEqualTo("10000 100000");

        node.meter.loads.put(db, () -> FakeMeter.Load.IDLE);
        node.advanceSeconds(4);

        assertThat(node.read(backup, "cpu.max")).isEqualTo("200000 100000");
    }

    @Test
    void aNewRunNeverHasItsLowLimitWithoutItsMemoryHigh() throws IOException {
        List<String> seen = new ArrayList<>();
        node.systemd.aroundCall = () ->
                seen.add(node.files(db).get("memory.max") + " " + node.files(db).get("memory.high"));

        node.want(GROWS);

        assertThat(seen).isNotEmpty().doesNotContain(64 * MI + " max");
        assertThat(mebibytes("memory.max")).isEqualTo(64);
    }
}
