package io.cglet.agent.policy.service;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.agent.model.api.Cidr;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.Service;
import io.cglet.agent.model.config.NodeConfig;
import io.cglet.agent.model.document.Problem;
import io.cglet.agent.model.manifest.ManifestReader;
import io.cglet.agent.model.manifest.Manifests;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Services from the inside of their specs, in YAML's flow style. */
public final class TestServices {
    private TestServices() {}

    public static Manifests read(String name, String spec) {
        return new ManifestReader(true)
                .read(
                        "svc.yaml",
                        "{apiVersion: v1, kind: Service, metadata: {name: '%s'}, spec: {selector: {app: web}, %s}}"
                                .formatted(name, spec)
                                .getBytes(UTF_8));
    }

    public static Service of(String name, String spec) {
        Manifests manifests = read(name, spec);
        assertThat(Problem.errors(manifests.problems())).isEmpty();
        return (Service) manifests.policies().get(0);
    }

    static ServiceAllocator.Result allocate(List<Service> wanted, List<AllocatedService> before, Cidr range) {
        return ServiceAllocator.allocate(wanted, before, range, List.of(), () -> "uid", 0);
    }

    /** With these pods, in the default range. */
    public static ProxyPlan plan(List<ServicePod> pods, Service... services) {
        return ProxyPlan.of(
                allocate(List.of(services), List.of(), NodeConfig.DEFAULTS.serviceCidr())
                        .services(),
                pods,
                NodeConfig.DEFAULTS,
                "192.0.2.1");
    }

    /** One of a StatefulSet whose Service is {@code peers}. */
    public static ServicePod pod(String name, String address, boolean ready) {
        return new ServicePod(
                name,
                new NamespacedName("default", name),
                Map.of("app", "web"),
                Optional.of(name),
                Optional.of("peers"),
                List.of(),
                address,
                Cidr.isLoopback(address),
                ready,
                false);
    }
}
