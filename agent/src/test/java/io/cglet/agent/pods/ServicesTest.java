package io.cglet.agent.pods;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.cglet.agent.policy.service.ProxyPlan;
import io.cglet.agent.report.status.ServiceJson;
import io.cglet.agent.source.DesiredState;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;

/** When the loop tells the kernel of Services, and what pods wait for. */
class ServicesTest {
    private static final String POD =
            "{apiVersion: v1, kind: Pod, metadata: {name: %s, labels: {app: web}}, spec: {containers: [{name: app, %s}]}}";
    private static final String WEB =
            POD.formatted("web", "command: [serve], ports: [{name: http, containerPort: 8080}]");
    private static final String SERVICE = service("web", "ports: [{port: 80, targetPort: http}]");

    private final TestNode node = new TestNode();

    static String service(String name, String spec) {
        return "{apiVersion: v1, kind: Service, metadata: {name: %s}, spec: {selector: {app: web}, %s}}"
                .formatted(name, spec);
    }

    private JsonNode get(String name) {
        return node.reconciler.services().views().stream()
                .filter(it -> it.service().key().name().equals(name))
                .map(it -> ServiceJson.of(it, "192.0.2.1"))
                .findFirst()
                .orElseThrow();
    }

    private String endpoints(String name) {
        return get(name).findPath(ServiceJson.ENDPOINTS).asText();
    }

    private void finishHeldPlans() {
        node.proxy.slow = false;
        node.proxy.held.remove().run();
        node.settle();
    }

    @Test
    void aNodeWithoutServicesNeverAsksTheProxy() {
        node.want(WEB);
        node.advanceSeconds(600);
        assertThat(node.proxy.applied).isEmpty();

        node.want(WEB, SERVICE);
        node.want(WEB);
        node.advanceSeconds(120);
        int plans = node.proxy.applied.size();
        node.advanceSeconds(600);
        assertThat(node.proxy.applied)
                .hasSize(plans)
                .last()
                .extracting(ProxyPlan::services)
                .isEqualTo(List.of());
    }

    @Test
    void onlyReadyPodsAreEndpointsUnlessTheServiceSaysOtherwise() {
        node.answers.put("check", Outcome.failed("no"));
        node.want(
                POD.formatted("web", "command: [serve], readinessProbe: {exec: {command: [check]}, periodSeconds: 1}"),
                service("ready", "ports: [{port: 80}]"),
                service("all", "publishNotReadyAddresses: true, ports: [{port: 81}]"),
                SERVICE);
        node.advanceSeconds(3);
        assertThat(List.of(endpoints("ready"), endpoints("all"))).containsExactly("", "127.0.0.1:81");
        assertThat(get("ready").findPath("message").asText()).isEqualTo("none of the pods that it selects is ready");

        node.answers.put("check", Outcome.PASSED);
        node.advanceSeconds(2);
        assertThat(endpoints("ready")).isEqualTo("127.0.0.1:80");
        assertThat(get("web").findPath("message").asText()).contains("no port with the name");
    }

    @Test
    void aContainerStartsOnceItsServicesAreInForceAndHasTheirVariables() {
        node.proxy.slow = true;
        node.want(
                WEB,
                SERVICE,
                TestNode.pod("unlinked", "enableServiceLinks: false, containers: [{name: app, command: [x]}]"));
        node.advanceSeconds(30);
        assertThat(node.running()).isEmpty();

        finishHeldPlans();
        assertThat(node.run("web/app").launch.invocation().env())
                .containsEntry(
                        "WEB_SERVICE_HOST", get("web").at("/spec/clusterIP").asText())
                .containsEntry("WEB_PORT_80_TCP_PORT", "80");
        assertThat(node.run("unlinked/app").launch.invocation().env()).isEmpty();
    }

    @Test
    void aPodLeavesItsServicesASecondBeforeItsHookAndItsSignal() {
        node.want(
                WEB.replace("command: [serve]", "command: [serve], lifecycle: {preStop: {exec: {command: ['true']}}}"),
                SERVICE);
        node.advanceSeconds(5);
        node.done();
        node.proxy.slow = true;
        node.want(SERVICE);
        node.advanceSeconds(5);
        assertThat(node.proxy.serving()).containsExactly("web");

        finishHeldPlans();
        node.advance(Duration.ofMillis(999));
        assertThat(node.proxy.serving()).isEmpty();
        assertThat(node.done()).isEmpty();
        node.advance(Duration.ofMillis(1));
        assertThat(node.done()).containsExactly("run true", "SIGTERM web/app");
    }

    @Test
    void aProxyThatHangsHoldsNoPodBeyondItsGracePeriod() {
        node.want(WEB, SERVICE);
        node.proxy.slow = true;
        node.want(SERVICE);
        node.advanceSeconds(29);
        assertThat(node.running()).isNotEmpty();
        node.advanceSeconds(6);
        assertThat(node.running()).isEmpty();
    }

    @Test
    void aProxyThatFailsHoldsNoPodAndIsTriedAgain() {
        node.proxy.fault = Optional.of("no nft");
        node.want(WEB, SERVICE);
        node.advanceSeconds(60);
        assertThat(node.running()).containsExactly("web/app");
        assertThat(node.messages("NotServed")).containsExactly("no nft");
        assertThat(get("web").findPath("reason").asText()).isEqualTo("NotServed");

        node.proxy.fault = Optional.empty();
        node.advanceSeconds(10);
        assertThat(get("web").at("/status/conditions/0/status").asText()).isEqualTo("True");
    }

    @Test
    void anotherAgentKeepsAServiceWhoseFileCannotBeReadAndDropsOneThatIsDeleted() {
        node.want(WEB, SERVICE, service("other", "ports: [{port: 80}]"));
        JsonNode before = get("web");
        node.killAgent();
        node.desired = new DesiredState(TestNode.desire(WEB, service("other", "ports: [{port: 80}]"))
                .snapshot()
                .incomplete());
        node.restartAgent();
        assertThat(get("web")).isEqualTo(before);

        node.offer(new DesiredState(TestNode.desire(WEB).snapshot().incomplete()));
        node.settle();
        assertThat(node.reconciler.services().views())
                .map(it -> it.service().key().name())
                .containsExactly("web");
        node.want(WEB);
        assertThat(node.reconciler.services().views()).isEmpty();
        assertThat(node.proxy.serving()).isEmpty();
    }

    @Test
    void anEditThatCannotBeGrantedLeavesTheVersionBefore() {
        String first = service("first", "type: NodePort, ports: [{port: 80, nodePort: 30001}]");
        node.want(first, service("second", "type: NodePort, ports: [{port: 80, nodePort: 30002}]"));
        node.want(first, service("second", "type: NodePort, ports: [{port: 81, nodePort: 30001}]"));

        assertThat(get("second").at("/spec/ports/0/nodePort").asInt()).isEqualTo(30002);
        assertThat(node.messages("EditRefused"))
                .singleElement()
                .asString()
                .contains("30001 is already allocated to the Service default/first");
        node.want(service("second", "type: NodePort, ports: [{port: 81, nodePort: 30001}]"));
        assertThat(get("second").at("/spec/ports/0/nodePort").asInt()).isEqualTo(30001);
    }
}
