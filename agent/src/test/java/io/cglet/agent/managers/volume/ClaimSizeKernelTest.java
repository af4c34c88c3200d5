package io.cglet.agent.managers.volume;

import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.agent.base.StateDir;
import io.cglet.agent.model.api.DeclaredStorage;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.PersistentVolumeClaim;
import io.cglet.agent.report.events.Event;
import io.cglet.agent.report.events.EventLog;
import io.cglet.agent.report.status.ClaimJson;
import io.cglet.cgroupfs.quota.Enforcement;
import io.cglet.cgroupfs.quota.ProjectQuota;
import io.cglet.cgroupfs.quota.ProjectQuotas;
import io.cglet.testing.Guest;
import io.cglet.testing.ManualClock;
import io.cglet.testing.RealKernel;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Claims in a state folder on the spare disk. A new mount and a new manager stand for a reboot. */
@RealKernel
class ClaimSizeKernelTest {
    private static final NamespacedName DATA = new NamespacedName("default", "data");
    private static final Path STATE = Path.of("/var/tmp/claim-sizes");
    private static final Path FOLDER = STATE.resolve("volumes/default/data/data");
    private static final long MI = 1 << 20;

    private static final String ROOT = "";
    private static final String CONTAINERS_ROOT = "setpriv --bounding-set -sys_resource";

    enum FileSystem {
        EXT4(
                "mkfs.ext4 -qF -b 4096 -I 256 /dev/vdb 64M",
                "tune2fs -O project -Q prjquota /dev/vdb",
                "defaults",
                Enforcement.EXCEPT_CAP_SYS_RESOURCE),
        XFS("mkfs.xfs -qf -d size=320m /dev/vdb", "true", "pqnoenforce", Enforcement.ALL);

        final String make;
        final String addQuotas;
        final String accountingOnly;
        final Enforcement enforcement;

        FileSystem(String make, String addQuotas, String accountingOnly, Enforcement enforcement) {
            this.make = make;
            this.addQuotas = addQuotas;
            this.accountingOnly = accountingOnly;
            this.enforcement = enforcement;
        }
    }

    private final List<Event> events = new ArrayList<>();
    private ClaimManager claims;

    @AfterEach
    void unmount() throws Exception {
        Guest.sh("! mountpoint -q $1 || umount $1; rmdir $1; wipefs -qa /dev/vdb", STATE);
    }

    private void boot(String whileUnmounted, String options) throws Exception {
        Guest.sh(
                "mkdir -p $1; ! mountpoint -q $1 || umount $1; " + whileUnmounted + "; mount -o $2 /dev/vdb $1",
                STATE,
                options);
        EventLog log = new EventLog(new ManualClock(), "node", events::add);
        claims = new ClaimManager(new StateDir(STATE), ProjectQuotas.KERNEL, log, Runnable::run);
        claims.follow(DeclaredStorage.NONE);
    }

    private DeclaredStorage request(String size) {
        PersistentVolumeClaim claim = new PersistentVolumeClaim(
                DATA,
                Map.of(),
                size,
                List.of("ReadWriteOnce"),
                Optional.empty(),
                Optional.empty(),
                Optional.empty(),
                Optional.empty(),
                false);
        DeclaredStorage declared = new DeclaredStorage(Map.of(DATA, claim), Map.of(), List.of(), true);
        claims.follow(declared);
        return declared;
    }

    private ClaimJson.Binding shown() throws IOException {
        assertThat(events).isEmpty();
        return claims.bindingOf(claims.bound().get(0), true).orElseThrow();
    }

    /** How much of 6 MiB a new file in an old folder takes. The file is removed again. */
    private static long room(String user) throws Exception {
        return Long.parseLong(Guest.sh(
                "cd $1/old; " + user
                        + " dd if=/dev/zero of=new bs=64k count=96 2>/dev/null || true; stat -c %s new; truncate -s 0 new; rm new",
                FOLDER));
    }

    private static int projectOf(String name) throws Exception {
        return Integer.parseInt(Guest.sh("lsattr -dp $1 | awk '{print $1}'", FOLDER.resolve(name)));
    }

    private static ProjectQuota quotaOf(int project) throws IOException {
        return ProjectQuotas.KERNEL.find(STATE).orElseThrow().quotaOf(project);
    }

    @ParameterizedTest
    @EnumSource
    void aClaimWithDataIsTakenOverLimitedResizedAndReleased(FileSystem disk) throws Exception {
        boot(disk.make, "defaults");
        claims.bind(DATA, request("4Mi"));
        Guest.sh(
                "cd $1; mkdir old; head -c 2M /dev/urandom >old/rows; mkfifo pipe; ln -s /etc link; touch theirs",
                FOLDER);
        String rows = Guest.sh("cksum $1/old/rows", FOLDER);
        assertThat(shown().enforcement()).isEqualTo(Enforcement.NONE);

        boot(
                disk.addQuotas + "; mount /dev/vdb $1; chattr -p 42 " + FOLDER + "/theirs; umount $1",
                disk.accountingOnly);
        int project = projectOf(".");
        assertThat(projectOf("old/rows")).isEqualTo(project).isPositive();
        assertThat(projectOf("theirs")).isEqualTo(42);
        assertThat(shown().enforcement()).isEqualTo(Enforcement.NONE);
        assertThat(shown().usedBytes().orElseThrow()).isBetween(2 * MI, 2 * MI + MI / 8);
        assertThat(room(CONTAINERS_ROOT)).isEqualTo(6 * MI);

        boot("true", "prjquota");
        assertThat(projectOf(".")).isEqualTo(project);
        assertThat(shown().enforcement()).isEqualTo(disk.enforcement);
        assertThat(room(CONTAINERS_ROOT)).isBetween(MI, 2 * MI);
        assertThat(room(ROOT) > 2 * MI).as("root passes the limit").isEqualTo(disk.enforcement != Enforcement.ALL);

        request("7000001");
        assertThat(shown().enforcement()).isEqualTo(disk.enforcement);
        assertThat(room(CONTAINERS_ROOT)).isBetween(4 * MI, 5 * MI);

        request("1Mi");
        assertThat(Guest.sh(CONTAINERS_ROOT + " sh -c \"head -c 64k /dev/zero >>$1/old/rows\" 2>&1 || true", FOLDER))
                .containsAnyOf("Disk quota exceeded", "No space left on device");
        assertThat(Guest.sh("cksum $1/old/rows", FOLDER)).isEqualTo(rows);

        claims.delete(DATA);
        claims.removeDeleted(DATA);
        assertThat(events).isEmpty();
        boot("true", "prjquota"); // XFS frees the inodes of removed files in the background
        assertThat(quotaOf(project)).isEqualTo(ProjectQuota.UNUSED);
    }

    @Test
    void aStateFolderInTheAdministratorsProjectStaysThere() throws Exception {
        boot(FileSystem.XFS.make, "prjquota");
        Guest.sh("xfs_quota -x -c \"project -s -p $1 7\" -c 'limit -p bhard=50m 7' $1", STATE);

        claims.bind(DATA, request("4Mi"));
        assertThat(projectOf(".")).isEqualTo(7);
        assertThat(shown().enforcement()).isEqualTo(Enforcement.NONE);
        claims.delete(DATA);
        claims.removeDeleted(DATA);

        assertThat(quotaOf(7).hardLimit().value()).isEqualTo(50 * MI);
    }
}
