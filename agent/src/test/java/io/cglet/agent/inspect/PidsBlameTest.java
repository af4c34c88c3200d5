package io.cglet.agent.inspect;

import static io.cglet.agent.inspect.TestHost.only;
import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.agent.inspect.Diagnosis.Code;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.testing.MachineFolder.Cgroup;
import java.io.IOException;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Whose limit refused a fork, under each way in which kernels count refusals. */
class PidsBlameTest {
    @TempDir
    Path folder;

    private TestHost host;
    private Cgroup slice;
    private Cgroup web;

    private void on(CgroupVersion version) {
        host = new TestHost(folder, version);
        slice = host.cgroup("/shop.slice")
                .set("pids.max", 1000)
                .set("pids.current", 20)
                .set("pids.peak", 50);
        web = host.cgroup("/shop.slice/web.service")
                .set("pids.max", 10)
                .set("pids.current", 5)
                .set("pids.peak", 6);
    }

    @Test
    void aSiblingsHitOfItsOwnLimitIsNotReported() throws IOException {
        on(CgroupVersion.V2);
        web.set("pids.max", "max");
        slice.set("pids.events", "max 7").set("pids.events.local", "max 0");

        assertThat(host.explain("web").diagnoses()).isEmpty();
    }

    @Test
    void aSharedLimitThatASiblingOrAnEarlierRunOnceFilledIsNotReported() throws IOException {
        on(CgroupVersion.V2);
        web.set("pids.max", "max");
        slice.set("pids.peak", 1000).set("pids.events", "max 7").set("pids.events.local", "max 7");
        assertThat(host.explain("web").diagnoses()).isEmpty();

        web.set("pids.peak", 990);
        assertThat(only(Code.OUT_OF_PIDS, host.explain("web")))
                .contains("shop.slice has run out of pids before", "refused 7 forks");
    }

    @ParameterizedTest
    @EnumSource
    void aRefusalCountedInTheForkerIsPutDownToTheLimitThatWasReached(CgroupVersion version) throws IOException {
        on(version);
        web.set("pids.events", "max 3");
        slice.set("pids.peak", 1000);
        assertThat(only(Code.OUT_OF_PIDS, host.explain("web")))
                .startsWith("shop.slice has run out of pids before")
                .contains("web.service has 5 of them");

        slice.set("pids.peak", 50);
        web.set("pids.peak", 10);
        assertThat(only(Code.OUT_OF_PIDS, host.explain("web"))).startsWith("web.service has run out of pids before");
    }

    @Test
    void aKernelWithoutPeaksGetsNoLimitNamed() throws IOException {
        host = new TestHost(folder, CgroupVersion.V1);
        host.cgroup("/shop.slice/web.service").set("pids.max", 10).set("pids.events", "max 3");

        assertThat(only(Code.OUT_OF_PIDS, host.explain("web"))).contains("its own pids limit or at one above it");
    }
}
