package io.cglet.agent.model.config;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.model.api.GoDuration;
import io.cglet.agent.model.api.IpAddresses;
import io.cglet.agent.model.api.PodSpec;
import io.cglet.agent.model.api.Quantity;
import java.math.BigDecimal;
import java.math.MathContext;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.stream.Collectors;

/**
 * Writes a configuration as a KubeletConfiguration with its defaults filled in, for {@code /configz}. It has the fields
 * that cglet acts on, with the values in force. One that cglet ignores is left out, or an audit would take it to hold.
 */
public final class ConfigDocument {
    private final NodeConfig config;
    private final ObjectNode root = JsonNodeFactory.instance.objectNode();
    private final ObjectNode own = JsonNodeFactory.instance.objectNode();

    private ConfigDocument(NodeConfig config) {
        this.config = config;
    }

    public static ObjectNode of(NodeConfig config) {
        ConfigDocument document = new ConfigDocument(config);
        document.root.put("apiVersion", ConfigReader.API_VERSION).put("kind", ConfigReader.KIND);
        document.pods();
        document.cpu();
        document.memory();
        document.reservations();
        document.eviction();
        document.admission();
        document.images();
        document.network();
        document.cluster();
        document.shutdown();
        return document.root.set("cglet", document.own);
    }

    private void pods() {
        root.put("maxPods", config.maxPods())
                .put("podPidsLimit", config.podPidsLimit().orElse(-1))
                .put(
                        "containerLogMaxSize",
                        Quantity.ofBytes(config.containerLogs().maxBytes()).toString())
                .put("containerLogMaxFiles", config.containerLogs().maxFiles());
        config.staticPodPath().ifPresent(path -> root.put("staticPodPath", path.toString()));
        root.putObject("crashLoopBackOff")
                .put(
                        "maxContainerRestartPeriod",
                        GoDuration.format(config.backOff().max()));
        root.withObjectProperty("featureGates")
                .put(
                        "ReduceDefaultCrashLoopBackOffDecay",
                        !config.backOff()
                                .initial()
                                .equals(NodeConfig.DEFAULTS.backOff().initial()));
        root.put("failCgroupV1", config.failsOnCgroupV1());
        own.put("staticPods", config.staticPods());
        config.runtime().ifPresent(kind -> own.put("runtime", kind.name().toLowerCase(Locale.ROOT)));
        own.put("adjustments", config.onlyReportsAdjustments() ? "report" : "apply")
                .put(
                        "defaultIo",
                        config.defaultIo().stream().map(Object::toString).collect(Collectors.joining("; ")));
    }

    private void cpu() {
        CpuManagerConfig manager = config.cpuManager();
        root.put("cpuCFSQuota", config.cpu().cfsQuota())
                .put("cpuCFSQuotaPeriod", GoDuration.format(config.cpu().cfsQuotaPeriod()))
                .put("cpuManagerPolicy", manager.pins() ? "static" : "none")
                .put("topologyManagerPolicy", CpuManagerFields.nameOf(manager.alignment()))
                .put("topologyManagerScope", manager.alignsPods() ? "pod" : "container");
        manager.options()
                .forEach(it ->
                        root.withObjectProperty("cpuManagerPolicyOptions").put(CpuManagerFields.nameOf(it), "true"));
        if (!manager.reservedCpus().isEmpty()) {
            root.put("reservedSystemCPUs", manager.reservedCpus().toString());
        }
        own.put("cpuWeight", config.cpu().quadraticContainerWeight() ? "quadratic" : "linear");
    }

    private void memory() {
        NodeConfig.Memory memory = config.memory();
        root.put("memoryThrottlingFactor", memory.throttlingFactor())
                .put("singleProcessOOMKill", memory.singleProcessOomKill());
        root.withObjectProperty("featureGates").put("MemoryQoS", memory.qos());
        root.putObject("memorySwap").put("swapBehavior", memory.limitedSwap() ? "LimitedSwap" : "NoSwap");
        own.put("memoryLow", memory.low());
        root.put("memoryManagerPolicy", config.memoryManager().pins() ? "Static" : "None");
        config.memoryManager().reservedBytes().forEach((node, amounts) -> {
            ObjectNode limits = root.withArrayProperty("reservedMemory")
                    .addObject()
                    .put("numaNode", node)
                    .putObject("limits");
            amounts.forEach((resource, bytes) ->
                    limits.put(resource, Quantity.ofBytes(bytes).toString()));
        });
        if (memory.reservation() != NodeConfig.MemoryReservation.HARD) {
            root.put(
                    "memoryReservationPolicy",
                    memory.reservation() == NodeConfig.MemoryReservation.TIERED ? "TieredReservation" : "None");
        }
    }

    private void reservations() {
        NodeConfig.Reservations reservations = config.reservations();
        reserved("kubeReserved", reservations.kube());
        reserved("systemReserved", reservations.system());
        reservations
                .qosMemoryPercent()
                .ifPresent(percent -> root.putObject("qosReserved").put("memory", percent + "%"));
        ArrayNode levels = root.putArray("enforceNodeAllocatable");
        if (reservations.enforced()) {
            levels.add("pods");
        }
        for (NodeConfig.Enforced outside : reservations.outside()) {
            levels.add(outside.level());
            root.put(
                    outside.level().startsWith("kube") ? "kubeReservedCgroup" : "systemReservedCgroup",
                    outside.reservation().cgroup().toString());
        }
        if (levels.isEmpty()) {
            levels.add("none");
        }
    }

    private void reserved(String field, NodeConfig.Reserved reserved) {
        root.putObject(field)
                .put("cpu", reserved.cpuMillis() + "m")
                .put("memory", Long.toString(reserved.memoryBytes()))
                .put("pid", Long.toString(reserved.pids()))
                .put("ephemeral-storage", Long.toString(reserved.storageBytes()));
    }

    private void eviction() {
        Eviction eviction = config.eviction();
        root.putObject("evictionHard");
        for (Eviction.Rule rule : eviction.rules()) {
            String signal = rule.signal().toString();
            root.withObjectProperty(rule.isHard() ? "evictionHard" : "evictionSoft")
                    .put(signal, text(rule.below()));
            rule.softGrace()
                    .ifPresent(grace ->
                            root.withObjectProperty("evictionSoftGracePeriod").put(signal, GoDuration.format(grace)));
            if (!rule.minimumReclaim().equals(Threshold.NONE)) {
                root.withObjectProperty("evictionMinimumReclaim").put(signal, text(rule.minimumReclaim()));
            }
        }
        root.put("evictionMaxPodGracePeriod", eviction.maxPodGrace().toSeconds())
                .put("evictionPressureTransitionPeriod", GoDuration.format(eviction.transition()))
                .put("localStorageCapacityIsolation", eviction.limitsStorage());
        eviction.contentionPercent()
                .forEach((resource, percent) -> own.withObjectProperty("contention")
                        .put(resource.name().toLowerCase(Locale.ROOT), percent + "%"));
        eviction.memoryStall()
                .ifPresent(stall -> own.putObject("evictOnMemoryStall")
                        .put("above", stall.percent() + "%")
                        .put("for", GoDuration.format(stall.lasting())));
    }

    private static String text(Threshold threshold) {
        // A float has six digits, and the rest are those of its binary form.
        return threshold instanceof Threshold.Share share
                ? new BigDecimal(share.fraction() * 100, new MathContext(6))
                                .stripTrailingZeros()
                                .toPlainString() + "%"
                : Quantity.ofBytes(threshold.of(0)).toString();
    }

    private void admission() {
        AdmissionRules rules = config.admission();
        rules.taints()
                .forEach(it -> root.withArrayProperty("registerWithTaints")
                        .addObject()
                        .put("key", it.key())
                        .put("value", it.value())
                        .put("effect", it.effect()));
        rules.labels()
                .forEach((key, value) -> own.withObjectProperty("nodeLabels").put(key, value));
        rules.extendedResources()
                .forEach((name, count) ->
                        own.withObjectProperty("extendedResources").put(name, count.toString()));
        list(own, "requireResources", rules.required());
    }

    private void images() {
        ImageConfig images = config.images();
        images.endpoint().ifPresent(socket -> root.put("containerRuntimeEndpoint", "unix://" + socket));
        root.put("cgroupDriver", images.systemdDriver() ? "systemd" : "cgroupfs")
                .put("runtimeRequestTimeout", GoDuration.format(images.requestTimeout()))
                .put("imageGCHighThresholdPercent", images.collection().highPercent())
                .put("imageGCLowThresholdPercent", images.collection().lowPercent())
                .put("imageMinimumGCAge", GoDuration.format(images.collection().minimumAge()))
                .put("imageMaximumGCAge", GoDuration.format(images.collection().maximumAge()))
                .put("seccompDefault", images.seccompDefault());
        root.put(
                "imagePullCredentialsVerificationPolicy",
                images.verification().policy().toString());
        list(root, "preloadedImagesVerificationAllowlist", images.verification().allowlist());
        list(root, "allowedUnsafeSysctls", images.allowedUnsafeSysctls());
    }

    private void network() {
        ImageConfig.Dns dns = config.images().dns();
        dns.clusterServers().forEach(root.putArray("clusterDNS")::add);
        root.put("clusterDomain", dns.clusterDomain())
                .put(
                        "readOnlyPort",
                        config.readOnlyPort().map(InetSocketAddress::getPort).orElse(0));
        dns.resolvConf().ifPresent(path -> root.put("resolvConf", path.toString()));
        NodeNetwork network = config.network();
        root.put(
                "healthzPort",
                network.healthzPort().map(InetSocketAddress::getPort).orElse(0));
        network.healthzPort().ifPresent(it -> root.put("healthzBindAddress", IpAddresses.format(it.getAddress())));
        network.podCidr().ifPresent(ranges -> root.put("podCIDR", ranges));
        if (!network.addresses().isEmpty()) {
            own.put("nodeIP", String.join(",", network.addresses()));
        }
        own.put("serviceCIDR", config.serviceCidr().toString());
    }

    private void cluster() {
        ClusterConfig cluster = config.cluster();
        ClusterConfig.Webhooks webhooks = cluster.webhooks();
        cluster.address().ifPresent(address -> root.put("address", address));
        cluster.providerId().ifPresent(id -> root.put("providerID", id));
        cluster.servingCertificate()
                .ifPresent(files -> root.put("tlsCertFile", files.certificate().toString())
                        .put("tlsPrivateKeyFile", files.key().toString()));
        root.put("port", cluster.port())
                .put("rotateCertificates", cluster.rotatesCertificate())
                .put("serverTLSBootstrap", cluster.requestsServingCertificate())
                .put("nodeLeaseDurationSeconds", cluster.lease().toSeconds())
                .put("nodeStatusMaxImages", cluster.mostReportedImages())
                .put("nodeStatusReportFrequency", GoDuration.format(cluster.statusReport()));
        NodeRestrictions restrictions = cluster.restrictions();
        root.put("enableDebuggingHandlers", restrictions.debuggingHandlers())
                .put("registerNode", restrictions.registers())
                .put("tlsMinVersion", restrictions.onlyTls13() ? "VersionTLS13" : "VersionTLS12");
        restrictions
                .cipherSuites()
                .forEach(name -> root.withArrayProperty("tlsCipherSuites").add(name));
        root.withObject("/authentication/anonymous").put("enabled", false);
        root.withObject("/authentication/webhook")
                .put("enabled", webhooks.takesTokens())
                .put("cacheTTL", GoDuration.format(webhooks.identityLasts()));
        cluster.clientAuthority()
                .ifPresent(file -> root.withObject("/authentication/x509").put("clientCAFile", file.toString()));
        root.putObject("authorization")
                .put("mode", "Webhook")
                .putObject("webhook")
                .put("cacheAuthorizedTTL", GoDuration.format(webhooks.yesLasts()))
                .put("cacheUnauthorizedTTL", GoDuration.format(webhooks.noLasts()));
        if (cluster.externalCloudProvider()) {
            own.put("cloudProvider", "external");
        }
        own.put("allowHostPods", cluster.allowsHostPods());
        list(own, "ignoredPodFields", cluster.ignoredPodFields());
    }

    /** In the two plain fields, where those can say it. */
    private void shutdown() {
        List<ShutdownConfig.Stage> stages = config.shutdown().stages();
        List<Duration> periods = stages.stream()
                .map(it -> it.gracePeriod().orElse(Duration.ZERO))
                .toList();
        Duration whole = periods.stream().reduce(Duration.ZERO, Duration::plus);
        boolean usualStages = stages.stream()
                .map(ShutdownConfig.Stage::priority)
                .toList()
                .equals(List.of(0, PodSpec.CRITICAL_PRIORITY));
        if (usualStages && !(whole.isZero() && config.shutdown().isGraceful())) {
            root.put("shutdownGracePeriod", GoDuration.format(whole))
                    .put("shutdownGracePeriodCriticalPods", GoDuration.format(periods.get(1)));
            return;
        }
        stages.forEach(it -> root.withArrayProperty("shutdownGracePeriodByPodPriority")
                .addObject()
                .put("priority", it.priority())
                .put(
                        "shutdownGracePeriodSeconds",
                        it.gracePeriod().orElseThrow().toSeconds()));
    }

    private static void list(ObjectNode parent, String field, List<String> items) {
        items.forEach(item -> parent.withArrayProperty(field).add(item));
    }
}
