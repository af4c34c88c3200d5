package io.cglet.agent.runtime.host;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.dataformat.yaml.YAMLMapper;
import io.cglet.agent.model.api.Pod;
import io.cglet.cgroupfs.linux.Identity;
import java.io.IOException;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class MountSupportTest {
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            0    | image: {reference: i}                      | mountPath: /v                                  | volumes[v].image
            0    | iscsi: {targetPortal: s, iqn: i, lun: 0}   | mountPath: /v                                  | volumes[v].iscsi
            1000 | emptyDir: {medium: Memory, sizeLimit: 1Mi} | mountPath: /v                                  | volumes[v].emptyDir.sizeLimit
            0    | hostPath: {path: /mnt}                     | mountPath: /v, mountPropagation: Bidirectional | containers[0].volumeMounts[0].mountPropagation
            0    | hostPath: {path: /mnt}                     | mountPath: /v/..                               | containers[0].volumeMounts[0].mountPath
            0    | emptyDir: {}                               | mountPath: /usr/bin/                           | containers[0].volumeMounts[0].mountPath
            """)
    void refusesByName(int agentUid, String source, String mount, String field) throws IOException {
        String yaml = "{metadata: {name: web}, spec: {volumes: [{name: v, %s}],".formatted(source)
                + " containers: [{name: app, command: [x], volumeMounts: [{name: v, %s}]}]}}".formatted(mount);
        Pod pod = Pod.of((ObjectNode) new YAMLMapper().readTree(yaml));

        assertThat(HostSupport.of(pod, new Identity(agentUid, agentUid)).refusals())
                .singleElement()
                .asString()
                .startsWith("spec." + field + ": ");
    }
}
