package io.cglet.cgroupfs.oom;

import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.OddNames;
import io.cglet.cgroupfs.time.Moment;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;

/** Entries in the form that Linux 6.1 gives them. */
class OomReportsTest {
    private static final String POD = "/pods/burstable/pod1";

    private final OomReports reports = new OomReports();
    private long entries;

    private void log(long millis, String text) {
        reports.accept(
                "3," + ++entries + "," + millis * 1000 + ",-;" + text + "\n", micros -> new Moment(micros / 1000, 0));
    }

    private static String summary(String where, String name, int pid) {
        return "oom-kill:constraint=CONSTRAINT_MEMCG,nodemask=(null),cpuset=/,mems_allowed=0," + where + ",task_memcg="
                + POD + "/app,task=" + name + ",pid=" + pid + ",uid=0";
    }

    private static String killed(String name, int pid) {
        return "Memory cgroup out of memory: Killed process " + pid + " (" + name
                + ") total-vm:264688kB, anon-rss:7756kB, file-rss:1264kB, shmem-rss:4kB, UID:0 pgtables:52kB oom_score_adj:996";
    }

    @Test
    void twoLinesMakeOneReport() {
        log(1000, summary("oom_memcg=" + POD, "dd", 404));
        log(1001, killed("dd", 404));
        assertThat(reports.all())
                .containsExactly(new OomReport(
                        1,
                        new Moment(1000, 0),
                        404,
                        "dd",
                        Optional.of(new Bytes(9024 * 1024)),
                        Optional.of(CgroupPath.of(POD + "/app")),
                        Optional.of(CgroupPath.of(POD)),
                        false,
                        false));
    }

    @Test
    void theMachinesKillIsKnownWithOrWithoutItsSummary() {
        log(1000, summary("global_oom", "a", 1));
        log(1001, killed("a", 1).replace("Memory cgroup out", "Out"));
        log(2000, killed("b", 2).replace("Memory cgroup out", "Out"));
        assertThat(reports.all())
                .allMatch(OomReport::machineWide)
                .map(it -> it.cgroup().isPresent())
                .containsExactly(true, false);
    }

    @Test
    void aGroupsMembersAreNoKillsOfTheirOwnButALaterVictimIs() {
        log(1000, summary("oom_memcg=" + POD, "dd", 3));
        log(1001, killed("dd", 3));
        log(1002, "Tasks in " + POD + "/app are going to be killed due to memory.oom.group set");
        log(1003, killed("sh", 1));
        log(1004, killed("sleep", 2));
        log(3000, killed("later", 9));
        assertThat(reports.all())
                .map(it -> it.name() + " " + it.wholeGroup())
                .containsExactly("dd true", "later false");
    }

    @Test
    void aNameIsOnlyTextAndAProgramsEntryIsIgnored() {
        log(1000, summary("oom_memcg=" + POD, "\\xc3\\xa9,pid=1)", 7));
        reports.accept("12,9,9,-;" + killed("forged", 8), micros -> new Moment(0, 0));
        assertThat(reports.all()).map(it -> it.pid() + " " + it.name()).containsExactly("7 é,pid=1)");
    }

    /** As /dev/kmsg writes it. */
    private static String escaped(String text) {
        return text.chars()
                .mapToObj(c -> c < ' ' || c == '\\' ? "\\x%02x".formatted(c) : Character.toString(c))
                .collect(Collectors.joining());
    }

    @Test
    void noNameOfAProcessOrACgroupChangesWhatElseAReportSays() {
        Random random = new Random(1);
        for (int pid = 1; pid < 1000; pid++) {
            String name = OddNames.next(random);
            CgroupPath pod = CgroupPath.ROOT.child(OddNames.next(random));
            log(pid * 1000L, escaped(summary("oom_memcg=" + POD, name, pid).replace(POD, pod.toString())));
            log(pid * 1000L, escaped(killed(name, pid)));

            assertThat(reports.latest())
                    .hasValue(new OomReport(
                            entries - 1,
                            new Moment(pid * 1000L, 0),
                            pid,
                            name,
                            Optional.of(new Bytes(9024 * 1024)),
                            Optional.of(pod.child("app")),
                            Optional.of(pod),
                            false,
                            false));
        }
    }

    @Test
    void entriesThatAreLostOrCutShortInventNoVictim() {
        Random random = new Random(1);
        List<String> lines = List.of(
                summary("oom_memcg=" + POD, "dd", 404),
                summary("global_oom", "dd", 404),
                killed("dd", 404),
                "Tasks in " + POD + "/app are going to be killed due to memory.oom.group set");
        for (int round = 0; round < 3000; round++) {
            String line = lines.get(random.nextInt(lines.size()));
            log(round * 100L, random.nextBoolean() ? line : line.substring(0, random.nextInt(line.length())));
        }

        assertThat(reports.all()).map(it -> it.pid() + " " + it.name()).containsOnly("404 dd");
    }
}
