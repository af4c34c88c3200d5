package io.cglet.agent.policy.service;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.agent.model.api.Cidr;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.Policies;
import io.cglet.agent.model.api.Service;
import io.cglet.agent.model.document.Problem;
import io.cglet.agent.model.manifest.ManifestReader;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ServicePolicyTest {
    private static final Cidr SMALL = Cidr.parse("10.9.0.0/24");

    @Test
    void noTwoServicesShareAnAddressOrANodePortAndNoneLosesItsOwn() {
        Random random = new Random(14);
        Map<String, Service> wanted = new TreeMap<>();
        List<AllocatedService> before = List.of();
        int refused = 0;
        for (int step = 0; step < 600; step++) {
            String name = "s" + random.nextInt(60);
            String address = random.nextInt(4) == 0 ? "clusterIP: " + SMALL.address(random.nextInt(40)) + ", " : "";
            String port = random.nextInt(4) == 0 ? ", nodePort: " + (30_080 + random.nextInt(20)) : "";
            wanted.compute(
                    name,
                    (key, last) -> random.nextInt(5) == 0
                            ? null
                            : TestServices.of(
                                    name,
                                    address + "type: NodePort, ports: [{name: a, port: 1" + port
                                            + "}, {name: b, port: 2}]"));

            ServiceAllocator.Result result = TestServices.allocate(List.copyOf(wanted.values()), before, SMALL);

            List<AllocatedService> after = result.services();
            assertThat(after.stream().map(it -> it.clusterIp().orElseThrow()))
                    .doesNotHaveDuplicates()
                    .allMatch(SMALL::contains)
                    .doesNotContain("10.9.0.0", "10.9.0.10", "10.9.0.255");
            assertThat(after.stream().flatMap(it -> it.nodePorts().values().stream()))
                    .doesNotHaveDuplicates()
                    .allMatch(it -> it >= 30_000 && it <= 32_767);
            assertThat(after)
                    .containsAll(before.stream()
                            .filter(it ->
                                    it.service().equals(wanted.get(it.key().name())))
                            .toList());
            assertThat(wanted.values())
                    .allMatch(service -> result.refusals().containsKey(service.key())
                            != after.stream().anyMatch(it -> it.service().equals(service)));
            refused += result.refusals().size();
            before = after;
        }
        assertThat(refused).isPositive();
    }

    @Test
    void aFullRangeIsSaidAndAnotherRangeMovesTheAddresses() {
        List<Service> many = IntStream.range(0, 240)
                .mapToObj(i -> TestServices.of("s" + i, "ports: [{port: 80}]"))
                .toList();
        ServiceAllocator.Result full = TestServices.allocate(many, List.of(), SMALL);
        assertThat(full.refusals().values()).hasSize(2).allMatch(why -> why.contains("cglet.serviceCIDR"));

        Cidr other = Cidr.parse("172.30.0.0/20");
        assertThat(TestServices.allocate(many, full.services(), other).services())
                .hasSize(240)
                .allMatch(it -> other.contains(it.clusterIp().orElseThrow()));
    }

    @Test
    void aServiceWithAClusterIpHasItsMembersNamesToo() {
        ProxyPlan plan = TestServices.plan(
                List.of(TestServices.pod("db-0", "10.87.0.2", true)),
                TestServices.of("peers", "clusterIP: 10.86.0.5, ports: [{port: 1}]"));

        assertThat(plan.names(Optional.empty()).zone("192.0.2.1")).isEqualTo("""
                10.86.0.5\tpeers.default.svc.cluster.local
                10.87.0.2\tdb-0.peers.default.svc.cluster.local
                """);
    }

    @Test
    void aQuotaKeepsOutNewServicesAndTakesNoneAway() {
        Policies policies = new Policies(
                new ManifestReader(true).read("quota.yaml", """
                {apiVersion: v1, kind: ResourceQuota, metadata: {name: few}, spec: {hard: {services: 3, services.nodeports: 1}}}
                """.getBytes(UTF_8)).policies());
        Service wide = TestServices.of("wide", "type: NodePort, ports: [{name: a, port: 1}, {name: b, port: 2}]");
        List<Service> wanted = Stream.concat(
                        Stream.of(TestServices.of("open", "type: NodePort, ports: [{port: 1}]"), wide),
                        Stream.of("x", "y", "z").map(name -> TestServices.of(name, "ports: [{port: 1}]")))
                .toList();
        List<AllocatedService> before =
                TestServices.allocate(List.of(wide), List.of(), SMALL).services();

        ServiceAllocator.Result result =
                ServiceAllocator.allocate(wanted, before, SMALL, policies.quotas(), () -> "uid", 0);

        assertThat(result.services()).map(it -> it.key().name()).containsExactly("wide", "x", "y");
        assertThat(result.refusals())
                .hasSize(2)
                .containsEntry(
                        new NamespacedName("default", "z"),
                        "exceeded quota: few, requested: services=1, used: services=3, limited: services=3");
    }

    @Test
    void aPortOfTheMachineIsNotTakenFromWhatHasIt() {
        String spec = "type: LoadBalancer, allocateLoadBalancerNodePorts: false, ports: [{port: %d, targetPort: %d}]";
        ProxyPlan plan = TestServices.plan(
                List.of(TestServices.pod("web", "127.0.0.1", false)),
                TestServices.of("ssh", spec.formatted(22, 2222)),
                TestServices.of("own", spec.formatted(443, 443)),
                TestServices.of("local", spec.formatted(25, 2525)),
                TestServices.of("a", spec.formatted(80, 8080)),
                TestServices.of("b", spec.formatted(80, 8081)),
                TestServices.of("metal", "loadBalancerIP: 192.0.2.240, " + spec.formatted(80, 8082)),
                TestServices.of("elsewhere", "externalIPs: [198.51.100.7], ports: [{port: 22}]"));
        List<Frontends.UsedPort> used = List.of(
                new Frontends.UsedPort("TCP", Optional.empty(), 22),
                new Frontends.UsedPort("TCP", Optional.empty(), 443),
                new Frontends.UsedPort("TCP", Optional.of("127.0.0.1"), 25),
                new Frontends.UsedPort("UDP", Optional.empty(), 80));

        Frontends frontends = Frontends.of(plan.services(), used, Set.of("127.0.0.1", "192.0.2.1"));

        assertThat(frontends.problems().entrySet())
                .map(it -> it.getKey().name() + ": " + it.getValue().message())
                .satisfiesExactly(
                        it -> assertThat(it)
                                .isEqualTo("b: port 80/TCP is not opened, since the Service default/a uses it"),
                        it -> assertThat(it)
                                .startsWith(
                                        "metal: spec.loadBalancerIP: 192.0.2.240 is not an address of this machine"),
                        it -> assertThat(it)
                                .isEqualTo(
                                        "ssh: port 22/TCP is not opened, since something else on this machine uses it"));
        assertThat(frontends.open())
                .filteredOn(it -> it.kind() != Frontend.Kind.CLUSTER_IP)
                .map(it -> it.owner().service().key().name())
                .containsExactly("a", "elsewhere", "local", "metal", "own");
    }

    @Test
    void namesHaveEveryFormOfAClusterAndAHeadlessServiceItsReadyMembers() {
        ServiceNames names = TestServices.plan(
                        List.of(
                                TestServices.pod("db-0", "10.87.0.2", true),
                                TestServices.pod("db-1", "10.87.0.3", false),
                                TestServices.pod("db-2", "127.0.0.1", true)),
                        TestServices.of("peers", "clusterIP: None"),
                        TestServices.of("sql", "clusterIP: 10.86.0.5, ports: [{port: 1}]"))
                .names(Optional.empty());

        assertThat(names.hostsFor("default", "192.0.2.1")).isEqualTo("""
                10.86.0.5\tsql.default.svc.cluster.local sql.default.svc sql.default sql
                10.87.0.2\tdb-0.peers.default.svc.cluster.local db-0.peers.default.svc db-0.peers.default db-0.peers
                192.0.2.1\tdb-2.peers.default.svc.cluster.local db-2.peers.default.svc db-2.peers.default db-2.peers
                10.87.0.2\tpeers.default.svc.cluster.local peers.default.svc peers.default peers
                192.0.2.1\tpeers.default.svc.cluster.local peers.default.svc peers.default peers
                """);
        assertThat(names.hostsFor("shop", "127.0.0.1")).contains("sql.default\n", "127.0.0.1\tdb-2.");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            1st | ports: [{port: 80}]                                              | metadata.name                   | a letter first
            web | type: ClusterIP                                                  | spec.ports                      | is required
            web | ports: [{port: 80}, {port: 81, name: b}]                         | spec.ports[0].name              | is required
            web | ports: [{port: 80, name: a}, {port: 80, name: b}]                | spec.ports[1].port              | listed twice
            web | ports: [{port: 70000}]                                           | spec.ports[0].port              | 65535
            web | ports: [{port: 80, targetPort: '8080'}]                          | spec.ports[0].targetPort        | at least one letter
            web | ports: [{port: 80, nodePort: 30000}]                             | spec.ports[0].nodePort          | needs type
            web | type: NodePort, ports: [{port: 80, nodePort: 80}]                | spec.ports[0].nodePort          | 30000 to 32767
            web | type: NodePort, clusterIP: None, ports: [{port: 80}]             | spec.clusterIP                  | cannot be None
            web | externalIPs: ['1.2.3.4; flush ruleset'], ports: [{port: 80}]     | spec.externalIPs[0]             | not an IP address
            web | externalIPs: [169.254.169.254], ports: [{port: 80}]              | spec.externalIPs[0]             | link-local
            web | type: LoadBalancer, loadBalancerSourceRanges: [10.0.0.1], ports: [{port: 80}] | spec.loadBalancerSourceRanges[0] | not an IPv4 range
            """)
    void whatAnApiServerRejectsIsAnError(String name, String spec, String field, String text) {
        assertThat(TestServices.read(name, spec).problems())
                .singleElement()
                .matches(Problem::isError)
                .asString()
                .contains(field + ": ", text);
    }
}
