package io.cglet.agent.model.config;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.node.ObjectNode;
import org.junit.jupiter.api.Test;

class ConfigDocumentTest {
    private static final String UNUSUAL = """
            maxPods: 7
            podPidsLimit: 99
            containerLogMaxSize: 1Mi
            containerLogMaxFiles: 3
            staticPodPath: /pods
            crashLoopBackOff: {maxContainerRestartPeriod: 20s}
            featureGates: {MemoryQoS: true, ReduceDefaultCrashLoopBackOffDecay: true}
            cpuCFSQuota: false
            cpuCFSQuotaPeriod: 50ms
            cpuManagerPolicy: static
            cpuManagerPolicyOptions: {full-pcpus-only: "true"}
            topologyManagerPolicy: best-effort
            topologyManagerScope: pod
            reservedSystemCPUs: 0-1
            memoryThrottlingFactor: 0.5
            singleProcessOOMKill: true
            memorySwap: {swapBehavior: LimitedSwap}
            kubeReserved: {memory: 1Gi, pid: "10", ephemeral-storage: 1G}
            qosReserved: {memory: 50%}
            enforceNodeAllocatable: [kube-reserved, system-reserved-compressible]
            kubeReservedCgroup: /kube.slice
            systemReservedCgroup: /system.slice
            evictionHard: {memory.available: 200Mi, nodefs.available: 7.3%, pid.available: "1000"}
            evictionSoft: {memory.available: 15%}
            evictionSoftGracePeriod: {memory.available: 90s}
            evictionMinimumReclaim: {memory.available: 10Mi}
            evictionMaxPodGracePeriod: 9
            evictionPressureTransitionPeriod: 1m
            localStorageCapacityIsolation: false
            registerWithTaints: [{key: a, value: b, effect: NoSchedule}]
            containerRuntimeEndpoint: unix:///run/other.sock
            cgroupDriver: systemd
            runtimeRequestTimeout: 9s
            imageGCHighThresholdPercent: 70
            imageGCLowThresholdPercent: 60
            imageMinimumGCAge: 1m
            imageMaximumGCAge: 2h
            seccompDefault: true
            allowedUnsafeSysctls: [net.*]
            clusterDNS: [10.96.0.10]
            clusterDomain: example.test
            resolvConf: /run/resolv.conf
            readOnlyPort: 10255
            address: 127.0.0.2
            port: 10251
            providerID: a://b
            tlsCertFile: /a.crt
            tlsPrivateKeyFile: /a.key
            rotateCertificates: true
            nodeLeaseDurationSeconds: 20
            nodeStatusReportFrequency: 1m
            nodeStatusMaxImages: 7
            enableDebuggingHandlers: false
            registerNode: false
            tlsMinVersion: VersionTLS13
            tlsCipherSuites: [TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256]
            authentication: {x509: {clientCAFile: /ca.crt}, webhook: {enabled: false, cacheTTL: 1s}}
            authorization: {webhook: {cacheAuthorizedTTL: 2s, cacheUnauthorizedTTL: 3s}}
            shutdownGracePeriod: 30s
            shutdownGracePeriodCriticalPods: 10s
            cglet: {runtime: host, adjustments: report, defaultIo: / wbps=1Mi, cpuWeight: quadratic, memoryLow: true,
              contention: {cpu: 40%}, evictOnMemoryStall: {above: 20%, for: 5s}, nodeLabels: {a: b},
              extendedResources: {a.example/b: 2}, requireResources: [limits.memory], serviceCIDR: 10.9.0.0/24,
              allowHostPods: true, ignoredPodFields: [spec.a]}
            """;

    private static NodeConfig read(String text) {
        ConfigReader.Result result = ConfigReader.read("config.yaml", text.getBytes(UTF_8));
        assertThat(result.problems()).isEmpty();
        return result.config().orElseThrow();
    }

    @Test
    void whatItWritesReadsBackAsTheSameConfiguration() {
        NodeConfig config = read(UNUSUAL);

        assertThat(read(ConfigDocument.of(config).toString())).isEqualTo(config);
    }

    @Test
    void theDefaultsAreSpeltOutAsAKubeletsAre() {
        ObjectNode document = ConfigDocument.of(NodeConfig.DEFAULTS);

        assertThat(document.path("evictionHard").toString())
                .isEqualTo(
                        "{\"memory.available\":\"100Mi\",\"nodefs.available\":\"10%\",\"nodefs.inodesFree\":\"5%\"}");
        assertThat(ConfigDocument.of(read(document.toString()))).isEqualTo(document);
    }
}
