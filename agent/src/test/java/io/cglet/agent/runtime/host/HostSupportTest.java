package io.cglet.agent.runtime.host;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.dataformat.yaml.YAMLMapper;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.runtime.Support;
import java.io.IOException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The findings that depend on more than one field. FieldBehaviourTest has the others. */
class HostSupportTest {
    private static Support support(String metadata, String spec) throws IOException {
        String yaml = "{metadata: {name: web-0, %s}, spec: {containers: [{name: app, command: [x]}], %s}}"
                .formatted(metadata, spec);
        return HostRuntime.supportAsRoot(Pod.of((ObjectNode) new YAMLMapper().readTree(yaml)));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            kubernetes.io/egress-bandwidth                     | 10M             | true
            container.apparmor.security.beta.kubernetes.io/app | runtime/default | true
            container.apparmor.security.beta.kubernetes.io/app | unconfined      | false
            """)
    void anAnnotationThatConfinesIsRefused(String key, String value, boolean refused) throws IOException {
        assertThat(support("annotations: {" + key + ": " + value + "}", "").refusals())
                .hasSize(refused ? 1 : 0)
                .allMatch(it -> it.startsWith(key + ": "));
    }

    @Test
    void aLabelOfANamespaceIsRefusedUnlessAClusterHasReadIt() throws IOException {
        String spec =
                "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: a, namespaceSelector: {matchLabels: {team: db}}}]}}";

        assertThat(support("", spec).refusals()).singleElement().asString().contains("namespaceSelector", "team");
        assertThat(support("uid: u", spec).refusals()).isEmpty();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            ''     | schedulerName: volcano                                       | spec.schedulerName
            uid: u | schedulerName: volcano, serviceAccountName: web              | ''
            ''     | serviceAccount: web                                          | spec.serviceAccountName
            ''     | serviceAccountName: web, automountServiceAccountToken: false | ''
            ''     | automountServiceAccountToken: true                           | spec.automountServiceAccountToken
            ''     | priorityClassName: absent                                    | spec.priorityClassName
            ''     | priorityClassName: none, priority: 0                         | ''
            ''     | hostname: other                                              | spec.hostname
            ''     | hostname: web-0                                              | ''
            """)
    void aFieldWithoutEffectGetsANoticeOnlyIfItsAuthorMayCountOnIt(String metadata, String spec, String field)
            throws IOException {
        Support support = support(metadata, spec);

        assertThat(support.refusals()).isEmpty();
        assertThat(support.notices()).hasSize(field.isEmpty() ? 0 : 1).allMatch(it -> it.startsWith(field + " ("));
    }
}
