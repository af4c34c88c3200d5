package io.cglet.agent.policy.workload;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.agent.model.api.Workload;
import io.cglet.agent.model.manifest.ManifestReader;
import io.cglet.agent.policy.lifecycle.DesiredPod;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class WorkloadsTest {
    private static Workload read(String kind, String fields) {
        String text =
                ("{apiVersion: %s/v1, kind: %s, metadata: {name: web-1}, spec: {%s selector: {matchLabels: {a: b}},"
                                + " template: {metadata: {labels: {a: b}}, spec: {%s containers: [{name: app, command: [x]}]}}}}")
                        .formatted(
                                kind.equals("Job") ? "batch" : "apps",
                                kind,
                                fields,
                                kind.equals("Job") ? "restartPolicy: Never," : "");
        return new ManifestReader(true)
                .read("web.yaml", text.getBytes(UTF_8))
                .workloads()
                .get(0)
                .from("web.yaml");
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "Deployment | replicas: 12,",
                "StatefulSet | replicas: 3, ordinals: {start: 9},",
                "DaemonSet | ''",
                "Job | parallelism: 2, backoffLimit: 1, manualSelector: true,"
            })
    void aWorkloadIsFoundAgainFromItsPodsInAnyOrder(String kind, String fields) {
        Workload workload = read(kind, fields);
        List<DesiredPod> pods = new ArrayList<>(Workloads.podsOf(workload));
        Collections.shuffle(pods, new Random(1));

        assertThat(Workloads.behind(pods)).containsExactly(workload);
    }

    @Test
    void aReplicaThatIsMissingIsNotMadeUp() {
        List<DesiredPod> pods = new ArrayList<>(Workloads.podsOf(read("Deployment", "replicas: 4,")));
        pods.remove(1);

        assertThat(Workloads.behind(pods).stream().flatMap(it -> Workloads.podsOf(it).stream()))
                .containsExactlyElementsOf(pods);
    }
}
