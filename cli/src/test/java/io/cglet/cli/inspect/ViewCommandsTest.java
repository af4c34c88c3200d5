package io.cglet.cli.inspect;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.dataformat.yaml.YAMLMapper;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cli.Views;
import io.cglet.testing.MachineFolder;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

class ViewCommandsTest {
    private static final String ID = "a1".repeat(32);

    @TempDir
    Path folder;

    private MachineFolder machine;
    private Views views;

    private void on(CgroupVersion version) {
        machine = new MachineFolder(folder, version);
        machine.cgroup("/kubepods/burstable/pod1-1/" + ID)
                .quota(50_000)
                .memoryLimit(64 << 20)
                .memory(12 << 20, 0, 0, 30 << 20)
                .process(70, "nginx", "nginx", "-g");
        machine.kubeletLogs("shop", "web", "1-1", "app", ID, 2);
        machine.cgroup("/system.slice/db.service")
                .memory(3L << 29, 0, 0, 0)
                .set("pids.current", 7)
                .set("pids.max", 100);
        machine.cgroup("/system.slice/db.service/inner");
        views = Views.of(folder.resolve("state"), "--files-below", folder.toString(), "--interval", "100ms");
    }

    @ParameterizedTest
    @EnumSource
    void treeGoesDownToUnitsAndContainers(CgroupVersion version) {
        on(version);

        assertThat(views.text("tree").replaceAll("(?m) +(PRESSURE|0/0/0|-)$", ""))
                .isEqualTo("""
                NAME            CPU     THROT  MEMORY     PIDS
                /               0       -      1Mi        1
                ├ kubepods      0       -      1Mi        1
                │ └ burstable   0       -      1Mi        1
                │   └ shop/web  0       -      1Mi        1
                │     └ app     0/500m  0%     12Mi/64Mi  1
                └ system.slice  0       -      1Mi        1
                  └ db.service  0       -      1.5Gi      7/100
                """);
        assertThat(views.text("tree", "--all")).contains("inner");
        assertThat(views.text("tree", "--depth", "1")).contains("system.slice").doesNotContain("db.service");
        assertThat(views.text("tree", "-n", "shop")).contains("app").doesNotContain("system.slice");
        assertThat(views.text("tree", "db", "-o", "wide"))
                .contains("/system.slice/db.service/inner")
                .doesNotContain("shop");
        assertThat(folder.resolve("state")).doesNotExist();
    }

    @Test
    void pipedTopIsOneSortedAndFilteredTable() throws IOException {
        on(CgroupVersion.V2);

        assertThat(views.text("top", "--sort", "memory")).isEqualTo("""
                NAME        CPU  REQ  LIMIT  THROT  MEMORY  IO(R/W)  PIDS   PRESSURE  RESTARTS
                db.service  0    -    -      -      1.5Gi   0/0      7/100  0/0/0     -
                shop/web    0    -    -      -      1Mi     0/0      1      0/0/0     2
                """);
        assertThat(views.json("top", "--filter", "KUBELET").findValuesAsText("name"))
                .containsExactly("shop/web");
        assertThat(views.json("top", "web").at("/items/0/memory/limit").asLong())
                .isEqualTo(64 << 20);
    }

    @ParameterizedTest
    @ValueSource(strings = {"tree", "top", "explain"})
    void yamlSaysWhatJsonSays(String command) throws IOException {
        on(CgroupVersion.V2);

        JsonNode json = views.json(command, "shop/web");
        assertThat(json.findValuesAsText("containerId")).containsExactly(ID);
        assertThat(new YAMLMapper().readTree(views.text(command, "shop/web", "-o", "yaml")))
                .isEqualTo(json);
    }

    @Test
    void escapeCodesInNamesAndCommandsReachNoTerminal() {
        on(CgroupVersion.V2);
        String codes = "\033]0;x\007\r\u009b2J\u202e";
        machine.cgroup("/system.slice/a\033[2J.service").set("pids.max", 1).process(71, codes, "sh", codes);
        machine.cgroup("/docker/" + "b2".repeat(32));
        machine.write(
                "/var/lib/docker/containers/" + "b2".repeat(32) + "/config.v2.json",
                JsonNodeFactory.instance.objectNode().put("Name", codes).toString());

        for (String command : List.of("tree", "top", "explain --pid 71", "explain b2b2")) {
            for (String format : List.of("table", "wide", "json", "yaml")) {
                assertThat(views.text((command + " -o " + format).split(" ", -1)))
                        .as("%s as %s", command, format)
                        .containsPattern("(?i)\\\\u001b|\\\\e")
                        .doesNotContain("\033", "\007", "\r", "\u009b");
            }
        }
        assertThat(views.text("explain", "--pid", "71")).doesNotContain("\u202e");
        assertThat(views.run("explain", codes).err()).doesNotContain("\033");
    }

    @ParameterizedTest
    @CsvSource({
        "explain, 2, give a name",
        "explain web --pid 70, 2, only one of them",
        "explain --pid 9, 1, there is no process 9",
        "explain nothing, 1, is called nothing",
        "explain web -n other, 1, in namespace other",
        "tree /none, 1, there is no cgroup /none",
        "tree --depth -1, 2, cannot be negative",
        "top --sort size, 2, --sort"
    })
    void badInputGetsAClearError(String command, int status, String message) {
        on(CgroupVersion.V2);

        Views.Result result = views.run(command.split(" ", -1));
        assertThat(result.status()).isEqualTo(status);
        assertThat(result.err()).contains(message);
        assertThat(result.out()).isEmpty();
    }
}
