package io.cglet.cgroupfs.simulated;

import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.Cgroups;
import io.cglet.cgroupfs.Controller;
import java.io.BufferedReader;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(60)
class RealProcessTableTest {
    @Test
    void findsAndKillsASessionWithItsOrphansAndDescendantsAndNothingElse() throws Exception {
        ProcessTable table = ProcessTable.ofThisMachine();
        Cgroups cgroups = new SimulatedKernel(CgroupVersion.V2, table).cgroups();
        CgroupPath pod = CgroupPath.of("/pod");
        cgroups.create(pod);
        Process bystander = new ProcessBuilder("sleep", "60").start();
        Process leader = new ProcessBuilder(
                        "setsid", "sh", "-c", "read go; (sleep 60 & echo $!); setsid sleep 60 & echo $!; wait")
                .start();
        try (BufferedReader output = leader.inputReader()) {
            cgroups.attach(pod, (int) leader.pid());
            leader.getOutputStream().close();
            List<Integer> family =
                    List.of((int) leader.pid(), Integer.valueOf(output.readLine()), Integer.valueOf(output.readLine()));

            assertThat(cgroups.cgroupOf(family.get(2))).contains(pod);
            assertThat(cgroups.cgroupOf((int) bystander.pid())).contains(CgroupPath.ROOT);
            assertThat(table.mayBeInFamily((int) bystander.pid())).isFalse();

            table.kill((int) bystander.pid());
            while (!cgroups.kill(pod)) {
                Thread.sleep(10);
            }

            assertThat(family).noneMatch(table::isAlive);
            assertThat(table.isAlive((int) bystander.pid())).isTrue();
        } finally {
            bystander.destroyForcibly();
            leader.destroyForcibly();
        }
    }

    @Test
    void aCgroupThatNobodyListsForgetsTheEndedAndKeepsTheLiving() throws Exception {
        Machine machine = new Machine(CgroupVersion.V2, ProcessTable.ofThisMachine());
        Node cgroup = machine.root(Controller.CPU);
        Process lasting = new ProcessBuilder("cat").start();
        try {
            machine.attach(cgroup, (int) lasting.pid());
            for (int i = 0; i < 20; i++) {
                Process brief = new ProcessBuilder("cat").start();
                machine.attach(cgroup, (int) brief.pid());
                brief.destroyForcibly().waitFor();
            }

            assertThat(cgroup.leaders).contains((int) lasting.pid()).hasSizeLessThan(5);
        } finally {
            lasting.destroyForcibly();
        }
    }
}
