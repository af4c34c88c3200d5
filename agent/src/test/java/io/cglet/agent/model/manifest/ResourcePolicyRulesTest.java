package io.cglet.agent.model.manifest;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.agent.base.Json;
import io.cglet.agent.model.api.Glob;
import io.cglet.agent.model.api.Policy;
import io.cglet.agent.model.api.ResourcePolicy;
import io.cglet.agent.model.document.Problem;
import io.cglet.agent.report.targets.PolicyJson;
import io.cglet.agent.report.targets.PolicyView;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ResourcePolicyRulesTest {
    private static Manifests read(String annotations, String spec) {
        return new ManifestReader(false)
                .read("p.yaml", """
            apiVersion: cglet/v1
            kind: ResourcePolicy
            metadata: {name: p, namespace: shop, annotations: {%s}}
            spec: {%s}
            """.formatted(annotations, spec).getBytes(UTF_8));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
        cglet/pids: '1'          | target: {}                                | spec.target: needs one of unit, container, pods
        cglet/pids: '1'          | target: {unit: a, container: b}           | cannot be set together with unit
        cglet/pids: '1'          | target: {unit: init.scope}                | PID 1
        cglet/pids: '1'          | target: {unit: cglet.service}             | cglet itself
        cglet/pids: '1'          | target: {unit: backup.timer}              | name the service
        cglet/pids: '1'          | target: {unit: '../a b'}                  | is not a unit's name
        cglet/pids: '1'          | target: {container: 'ci-[12]'}            | the wildcards are * and ?
        cglet/pids: '1'          | target: {pods: {labels: {a: b}}}          | spec.target.pods.labels: unknown field
        cglet/pids: '0'          | target: {unit: a}                         | p.yaml:3: metadata.annotations[cglet/pids]
        cglet/startup-cpu: '2'   | target: {unit: a}                         | [cglet/startup-cpu]: raises the policy's cpu limit, and it has none
        cglet/backoff: max=1s    | target: {unit: a}                         | does not restart
        cglet/oom-kill: process  | target: {unit: a}                         | OOMPolicy=
        cglet/cpu-burst: 5%      | target: {container: a}                    | set spec.resources.limits.cpu
        a: b | target: {unit: a}, resources: {limits: {ephemeral-storage: 1Gi}}      | p.yaml:4: spec.resources.limits.ephemeral-storage: cglet cannot
        a: b | target: {unit: a}, resources: {limits: {cpu: 1}, requests: {cpu: 2}} | is above the limit
        """)
    void whatCannotBeHonouredIsAnErrorByName(String annotations, String spec, String expected) {
        assertThat(read(annotations, spec).problems())
                .filteredOn(Problem::isError)
                .singleElement()
                .asString()
                .contains(expected);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
        unit: 'db*'             | unit db*.service
        container: 'ci-?'       | container ci-?
        pods: {}                | pods in shop
        pods: {namespace: '*', matchLabels: {a: b}, matchExpressions: [{key: c, operator: Exists}]} | pods in * with c Exists, a In [b]
        """)
    void aPolicySurvivesStorageAndItsOwnView(String target, String described) throws IOException {
        Policy policy = read("cglet/pids: '5'", "target: {" + target + " }, resources: {limits: {cpu: 2}}")
                .policies()
                .get(0);
        assertThat(((ResourcePolicy) policy).target()).hasToString(described);
        assertThat(Json.MAPPER.readValue(Json.MAPPER.writeValueAsString(policy), Policy.class))
                .isEqualTo(policy);
        String view = PolicyJson.of(new PolicyView((ResourcePolicy) policy, List.of(), Optional.empty(), 0))
                .toString();
        assertThat(new ManifestReader(false).read("view", view.getBytes(UTF_8)).policies())
                .containsExactly(policy);
    }

    @ParameterizedTest
    @CsvSource({
        "a*c, abcbc, true",
        "a*c, abcb, false",
        "*, '', true",
        "a?, a, false",
        "a.c, abc, false",
        "*a*a*, baca, true"
    })
    void globs(String glob, String name, boolean matches) {
        assertThat(new Glob(glob).matches(name)).isEqualTo(matches);
    }
}
