package io.cglet.cli.kernel;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.dataformat.yaml.YAMLMapper;
import io.cglet.testing.Await;
import io.cglet.testing.Guest;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Block devices and NFS for an agent that runs alone. The NFS server is the guest's own, on loopback. */
@Tag("storage")
class LocalStorageKernelTest extends SharedAgentTest {
    private static final int PORT = 18255;
    private static final String MOUNT = "volumeMounts: [{name: v, mountPath: /pod-data}]";
    private static final String EXPORT = "volumes: [{name: v, nfs: {server: 127.0.0.1, path: /}}]";
    private static final String SERVE = "rpc.nfsd -H 127.0.0.1 -p 2049 -N 3 --grace-time 10 --lease-time 10 2";

    @BeforeAll
    void start() throws Exception {
        Guest.sh("""
                mkdir -p /srv/nfs /var/lib/nfs/v4recovery; touch /var/lib/nfs/etab; mount -t tmpfs export /srv/nfs
                modprobe nfsd; mountpoint -q /proc/fs/nfsd || mount -t nfsd nfsd /proc/fs/nfsd
                exportfs -i -o rw,no_root_squash,fsid=0 127.0.0.1:/srv/nfs
                systemd-run -q --collect --unit mountd /usr/sbin/rpc.mountd -F -N 3 --no-tcp --no-udp
                """ + SERVE);
        agent = new TestAgent("address: 127.0.0.1\nreadOnlyPort: " + PORT);
        agent.start();
    }

    @Override
    protected void stop() throws Exception {
        try {
            super.stop();
        } finally {
            Guest.sh("rpc.nfsd 0; systemctl stop mountd; exportfs -ua; exportfs -f; umount -l /srv/nfs");
        }
    }

    private void declare(String name, String mode, String volume) throws IOException {
        String common = "storageClassName: %s, accessModes: [ReadWriteOncePod], volumeMode: %s".formatted(name, mode);
        agent.write(name + "-claim", """
                {"apiVersion": "v1", "kind": "List", "items": [%s, %s]}""".formatted(
                        json(
                                "{apiVersion: v1, kind: PersistentVolume, metadata: {name: %s}, spec: {%s, capacity: {storage: 1Gi}, %s}}"
                                        .formatted(name, common, volume)),
                        json(
                                "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: %s}, spec: {%s, resources: {requests: {storage: 1Gi}}}}"
                                        .formatted(name, common))));
    }

    private static String json(String yaml) throws IOException {
        return new YAMLMapper().readTree(yaml).toString();
    }

    private static TestPod with(String name, String claim) {
        return TestPod.onHost(name)
                .running(TestPod.IDLE)
                .spec("volumes: [{name: v, persistentVolumeClaim: {claimName: " + claim + "}}]");
    }

    private static void awaitUnmounted(String source) throws Exception {
        Await.until(() -> assertThat(Path.of("/proc/mounts")).content().doesNotContain(source));
    }

    @Test
    void aDeviceIsFormattedOnceAndItsDataOutlivesAPodAndAKilledAgent() throws Exception {
        String device = Guest.sh("truncate -s 32M $1/a; losetup --find --show $1/a", agent.folder());
        declare("files", "Filesystem", "local: {path: " + device + "}");
        agent.run(with("first", "files").container(MOUNT));
        agent.exec("first", "echo kept >/pod-data/rows");
        agent.write(with("second", "files").container(MOUNT));
        assertThat(agent.awaitEvents("second", "FailedMount")).anyMatch(it -> it.contains("ReadWriteOncePod"));

        agent.signal("KILL");
        agent.awaitExit();
        Files.delete(agent.pods().resolve("first.json"));
        agent.start();
        agent.pid("second", "app");

        assertThat(agent.exec("second", "cat /pod-data/rows; stat -fc %T /pod-data")
                        .lines())
                .containsExactly("kept", "ext2/ext3");
        agent.remove("second");
        awaitUnmounted(device + " ");

        String before = Guest.sh("sha256sum $1", device);
        agent.run(with("reader", "files, readOnly: true").container(MOUNT));
        assertThat(agent.exec("reader", "cat /pod-data/rows")).contains("kept");
        agent.remove("reader");
        awaitUnmounted(device + " ");
        assertThat(Guest.sh("sha256sum $1; losetup -d $1", device))
                .as("after a read-only claim")
                .isEqualTo(before);
    }

    @Test
    void aDeviceInBlockModeIsGivenAsItIsAndIsThenNeverFormatted() throws Exception {
        String device = Guest.sh("truncate -s 32M $1/b; losetup --find --show $1/b", agent.folder());
        declare("raw", "Block", "local: {path: " + device + "}");
        declare("same", "Filesystem", "local: {path: " + device + "}");
        agent.run(with("raw", "raw").container("volumeDevices: [{name: v, devicePath: /dev/pod-disk}]"));
        agent.exec("raw", "printf rows | dd of=/dev/pod-disk bs=1M seek=20 status=none");
        agent.remove("raw");

        agent.write(with("files", "same").container(MOUNT));

        Await.until(() -> assertThat(agent.events("files", "FailedMount")).anyMatch(it -> it.contains("is not blank")));
        assertThat(Guest.sh("dd if=$1 bs=1M skip=20 count=1 status=none | head -c 4; losetup -d $1", device))
                .isEqualTo("rows");
    }

    @Test
    void anExportsFilesOutliveItsPods() throws Exception {
        declare("export", "Filesystem", "mountOptions: [nfsvers=4.1, noexec], nfs: {server: 127.0.0.1, path: /}");
        agent.run(with("writer", "export").container("volumeMounts: [{name: v, mountPath: /pod-data, subPath: part}]"));
        assertThat(agent.exec("writer", "echo kept >/pod-data/rows; grep pod-data /proc/mounts"))
                .contains("vers=4.1", "noexec");
        agent.run(TestPod.onHost("reader")
                .running(TestPod.IDLE)
                .spec(EXPORT.replace("path: /", "path: /part, readOnly: true"))
                .container(MOUNT));

        assertThat(agent.exec("reader", "cat /pod-data/rows; touch /pod-data/no 2>&1 || true"))
                .contains("kept", "Read-only");
        Await.until(() -> assertThat(Guest.get(PORT, "/stats/summary")).contains("\"pvcRef\":{\"name\":\"export\""));
        agent.removeAll();
        awaitUnmounted("127.0.0.1:");
        assertThat(Path.of("/srv/nfs/part/rows")).hasContent("kept");
    }

    @Test
    void aServerThatHasGoneHoldsUpOnlyItsOwnPods() throws Exception {
        List<String> names = IntStream.range(0, 5).mapToObj(it -> "nfs-" + it).toList();
        Function<String, TestPod> pod =
                name -> TestPod.onHost(name).running(TestPod.IDLE).spec(EXPORT);
        for (String name : names) {
            agent.write(pod.apply(name).container(MOUNT));
        }
        for (String name : names) {
            agent.pid(name, "app");
        }
        Guest.sh("rpc.nfsd 0");
        try {
            // Each new container has a path to look up on the server, and they outnumber the threads that start
            // containers.
            for (String name : names) {
                agent.write(pod.apply(name)
                        .container("volumeMounts: [{name: v, mountPath: /pod-data, subPath: " + name + "}]"));
            }
            agent.write(pod.apply("late").container(MOUNT));
            Await.until(
                    () -> assertThat(Guest.sh("cat /proc/[0-9]*/task/*/wchan 2>/dev/null | grep -o rpc_wait | wc -l"))
                            .asInt()
                            .isGreaterThanOrEqualTo(names.size()));

            agent.run(TestPod.onHost("other")
                    .running(TestPod.IDLE)
                    .spec("volumes: [{name: v, emptyDir: {}}]")
                    .container(MOUNT));
            assertThat(Guest.get(PORT, "/stats/summary")).contains("other");
            assertThat(Guest.get(PORT, "/metrics")).contains("volume_manager_total_volumes");
            agent.remove("other");
            assertThat(agent.awaitEvents("late", "FailedMount")).anyMatch(it -> it.contains("volume \"v\""));
        } finally {
            Guest.sh(SERVE);
        }
        Await.until(() ->
                names.forEach(name -> assertThat(Path.of("/srv/nfs", name)).exists()));
        agent.pid("late", "app");
        agent.removeAll();
        awaitUnmounted("127.0.0.1:");
    }
}
