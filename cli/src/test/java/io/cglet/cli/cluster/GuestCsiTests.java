package io.cglet.cli.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import org.junit.jupiter.api.Test;

/** CSI on the node of {@link GuestNodeTest}, with the driver of the agent's tests. The test stands in for the driver's sidecars. */
interface GuestCsiTests {
    String VOLUME = "kubernetes.io/csi/folders.test^a";

    ControlPlane cluster();

    private static String pod(String name, String script) {
        return """
                {apiVersion: v1, kind: Pod, metadata: {name: %s}, spec: {hostNetwork: true, terminationGracePeriodSeconds: 1,
                 volumes: [{name: d, persistentVolumeClaim: {claimName: csi}}],
                 containers: [{name: app, image: "localhost/busybox:lab", command: [sh, -c, '%s; exec sleep inf'], volumeMounts: [{name: d, mountPath: /d, subPath: part}]}]}}
                """.formatted(name, script);
    }

    private void attach() throws Exception {
        JsonNode attachments = cluster()
                .await(
                        "volumeattachments",
                        it -> it.at("/items/0/status/attached").isBoolean()
                                && !it.at("/items/0/status/attached").asBoolean());
        cluster()
                .await(
                        "node localhost",
                        it -> it.at("/status/volumesInUse/0").asText().equals(VOLUME));
        assertThat(GuestNodeTest.inGuest("cat /proc/mounts"))
                .as("before it is attached")
                .doesNotContain("globalmount");
        cluster()
                .kubectl("patch volumeattachment "
                        + attachments.at("/items/0/metadata/name").asText()
                        + " --subresource=status -p {\"status\":{\"attached\":true}}");
    }

    @Test
    default void aCsiVolumesDataOutlivesItsPodAndAKilledAgent() throws Exception {
        GuestNodeTest.inGuest(
                "systemd-run -q --unit driver java -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:Tier3InvocationThreshold=5000"
                        + " -cp '/opt/node/agent/target/test-classes:/opt/node/cli/target/cglet/lib/*' io.cglet.agent.managers.volume.FolderDriver /srv/csi");
        cluster().apply("""
                {apiVersion: v1, kind: List, items: [
                 {apiVersion: v1, kind: PersistentVolume, metadata: {name: csi}, spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], storageClassName: csi, csi: {driver: folders.test, volumeHandle: a}}},
                 {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: csi}, spec: {storageClassName: csi, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]}
                """);
        cluster()
                .await(
                        "csinode localhost",
                        it -> it.at("/spec/drivers/0/nodeID").asText().equals("id-1"));
        assertThat(cluster()
                        .get("node localhost")
                        .at("/metadata/labels")
                        .path("folders.test/rack")
                        .asText())
                .isEqualTo("r1");
        cluster().apply(pod("csi-writer", "echo kept >/d/rows"));
        attach();
        cluster().awaitPhase("csi-writer", "Running");

        GuestNodeTest.inGuest("systemctl kill -s STOP --kill-whom=main cglet");
        cluster().kubectl("delete pod csi-writer --wait=false");
        GuestNodeTest.inGuest("systemctl kill -s KILL --kill-whom=main cglet");
        cluster().await("pod csi-writer", JsonNode::isMissingNode);

        assertThat(GuestNodeTest.inGuest("cat /proc/mounts; ls /var/lib/kubelet/pods"))
                .doesNotContain("/var/lib/kubelet")
                .endsWith("0 0");
        cluster()
                .await(
                        "node localhost",
                        it -> it.at("/status/volumesInUse").isEmpty()
                                && it.at("/status/volumesAttached").isEmpty());
        cluster().apply(pod("csi-reader", "cat /d/rows"));
        attach();
        cluster().awaitPhase("csi-reader", "Running");
        ControlPlane.await("its output", () -> cluster().kubectl("logs csi-reader"), "kept"::equals);
        String admin = "Authorization: Bearer " + cluster().token("admin");
        ControlPlane.await(
                "its statistics",
                () -> GuestNodeTest.curl("https://127.0.0.1:10250/metrics", "-H", admin),
                it -> it.contains(
                        "kubelet_volume_stats_used_bytes{namespace=\"default\",persistentvolumeclaim=\"csi\"} 300"));
        cluster().kubectl("delete pod csi-reader");
        GuestNodeTest.inGuest("systemctl stop driver");
    }
}
