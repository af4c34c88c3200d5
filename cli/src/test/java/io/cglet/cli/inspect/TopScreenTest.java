package io.cglet.cli.inspect;

import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.agent.base.StateDir;
import io.cglet.agent.inspect.Host;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.testing.MachineFolder;
import io.cglet.testing.MachineFolder.Cgroup;
import java.io.IOException;
import java.io.StringReader;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import org.jline.utils.AttributedString;
import org.jline.utils.NonBlocking;
import org.jline.utils.NonBlockingReader;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TopScreenTest {
    private static final String ID = "a1".repeat(32);

    private final AtomicLong nanos = new AtomicLong();
    private MachineFolder machine;
    private Cgroup pod;
    private TopState state;

    @BeforeEach
    void open(@TempDir Path folder) throws IOException {
        machine = new MachineFolder(folder, CgroupVersion.V2);
        pod = machine.cgroup("/kubepods/pod1-1")
                .quota(50_000)
                .memoryLimit(64 << 20)
                .memory(32 << 20, 0, 0, 0);
        machine.cgroup(pod.path() + "/" + ID).process(70, "nginx", "nginx", "\033[2J");
        machine.kubeletLogs("shop", "web", "1-1", "app", ID, 2);
        machine.cgroup("/system.slice/db.service").memory(1 << 30, 0, 0, 0).set("pids.max", 1);
        Host host = Host.open(new StateDir(folder.resolve("state")), Optional.of(folder));
        state = new TopState(new TopData(host.top(), Optional.empty(), nanos::get), SortKey.CPU, "");
        state.sample();
        pod.cpu(500, 10, 10);
        sample();
    }

    private void sample() throws IOException {
        nanos.addAndGet(Duration.ofSeconds(1).toNanos());
        state.sample();
    }

    /** Sends text as a terminal would. */
    private void type(String text) throws IOException {
        try (NonBlockingReader input = NonBlocking.nonBlocking("keys", new StringReader(text))) {
            for (int key = Keys.read(input, 0); key != Keys.CLOSED; key = Keys.read(input, 0)) {
                if (state.press(key) == TopState.Next.SAMPLE) {
                    sample();
                }
            }
        }
    }

    private List<AttributedString> draw(int width, int height, boolean colour) {
        return new TopScreen(state, width, height, colour).draw();
    }

    private List<String> screen() {
        return draw(80, 24, false).stream().map(AttributedString::toAnsi).toList();
    }

    private List<String> names() {
        return state.rows().stream().map(row -> row.identity().fullName()).toList();
    }

    @Test
    void eightyColumnsHoldEveryFigureAndMoreBringTrends() throws IOException {
        assertThat(screen().get(1).trim().split(" +"))
                .containsExactly("NAME", "CPU", "REQ/LIM", "THR", "MEM", "LIMIT", "PIDS", "PSI", "RST");
        assertThat(screen().get(2).split(" +"))
                .containsExactly(
                        ">shop/web", "500m", "█████", "-/500m", "100%", "32Mi", "██▌··", "64Mi", "1", "0", "2");
        assertThat(screen()).anyMatch(line -> line.startsWith(" IO r/w 0/0"));

        type("j\033[A");
        sample();
        assertThat(draw(160, 24, false).get(1).toString()).contains("CPU TREND", "MEM TREND");
        assertThat(draw(160, 24, false).get(2).toString()).contains("db.service");
        assertThat(draw(160, 24, false).get(3).toString())
                .startsWith(">shop/web")
                .contains(" █▁ ");
    }

    @Test
    void keysSortAndFilter() throws IOException {
        assertThat(names()).containsExactly("shop/web", "db.service");
        type("m");
        assertThat(names()).containsExactly("db.service", "shop/web");
        type("r");
        assertThat(names()).containsExactly("shop/web", "db.service");
        type("/dbq\177\r");
        assertThat(names()).containsExactly("db.service");
        state.press(Keys.ESCAPE);
        assertThat(names()).hasSize(2);
        assertThat(state.press('q')).isEqualTo(TopState.Next.QUIT);
        assertThat(state.press(Keys.CONTROL_C)).isEqualTo(TopState.Next.QUIT);
    }

    @Test
    void drillsDownToProcessesAndSurvivesThePodsEnd() throws IOException {
        type("\r");
        assertThat(names()).containsExactly("shop/web/app");
        type("\033[C");
        assertThat(screen()).anyMatch(line -> line.matches(" +70 +S +1 +2Mi nginx \\\\u001b\\[2J"));

        pod.remove();
        sample();
        assertThat(screen()).contains("shop/web/app is gone");
        type("\033[D\033[D");
        assertThat(names()).containsExactly("db.service");
    }

    @Test
    void explainsTheChosenRow() throws IOException {
        type("\033[Be");
        sample();

        assertThat(screen()).anyMatch(line -> line.contains("OutOfPids: db.service"));
    }

    @Test
    void everyPageFitsEverySizeAndWithoutColourHasNoEscapeCode() throws IOException {
        for (int i = 0; i < 30; i++) {
            machine.cgroup("/docker/" + String.format(Locale.ROOT, "%064x", i));
            machine.write(
                    String.format(Locale.ROOT, "/var/lib/docker/containers/%064x/config.v2.json", i),
                    "{\"Name\": \"" + "漢\\u001b[1m".repeat(i + 1) + "\"}");
        }
        sample();
        assertThat(draw(80, 24, true)).anyMatch(line -> line.toAnsi().contains("\033["));
        for (String keys : List.of("", "G", "?", "x/web", "\r\r", "e")) {
            type(keys);
            sample();
            for (int width : List.of(1, 20, 79, 80, 131, 300)) {
                for (int height : List.of(1, 2, 3, 13, 24, 70)) {
                    assertThat(draw(width, height, false)).hasSize(height).allSatisfy(line -> {
                        assertThat(line.columnLength()).isLessThanOrEqualTo(width);
                        assertThat(line.toAnsi()).doesNotContain("\033");
                    });
                }
            }
        }
    }
}
