package io.cglet.agent.model.config;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.base.Refusal;
import io.cglet.agent.model.document.Overlays;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * A flag of the kubelet's that sets a field of the configuration.
 *
 * @param field its path, with dots
 */
public record ConfigFlag(String name, String field, Syntax syntax) {
    /** How the flag's text becomes the field's value. */
    public enum Syntax {
        TEXT,
        /** Relative to the working folder, and not to the configuration's. */
        PATH,
        NUMBER,
        BOOLEAN,
        LIST,
        /** {@code key=value,...}, which replaces the file's map. */
        MAP,
        /** {@code signal<amount,...}, likewise. */
        THRESHOLDS,
        /** {@code key=value,...}, which adds to the file's map. */
        LABELS,
        /** {@code gate=true,...}, likewise. */
        GATES,
        /** {@code key[=value]:effect,...}. */
        TAINTS,
        /** {@code node:resource=amount,...;...}. */
        RESERVATIONS
    }

    public static List<ConfigFlag> all() {
        List<ConfigFlag> flags = new ArrayList<>();
        add(flags, Syntax.TEXT, """
                address authentication-token-webhook-cache-ttl=authentication.webhook.cacheTTL
                authorization-mode=authorization.mode
                authorization-webhook-cache-authorized-ttl=authorization.webhook.cacheAuthorizedTTL
                authorization-webhook-cache-unauthorized-ttl=authorization.webhook.cacheUnauthorizedTTL
                cgroup-driver cgroup-root cloud-provider=cglet.cloudProvider cluster-domain container-log-max-size
                container-runtime-endpoint cpu-cfs-quota-period=cpuCFSQuotaPeriod cpu-manager-policy
                cpu-manager-reconcile-period eviction-pressure-transition-period file-check-frequency hairpin-mode
                healthz-bind-address image-service-endpoint kube-reserved-cgroup kubelet-cgroups
                logging-format=logging.format memory-manager-policy minimum-image-ttl-duration=imageMinimumGCAge
                node-ip=cglet.nodeIP node-status-update-frequency pod-cidr=podCIDR provider-id=providerID
                reserved-cpus=reservedSystemCPUs runtime-request-timeout streaming-connection-idle-timeout
                sync-frequency system-cgroups system-reserved-cgroup tls-min-version topology-manager-policy
                topology-manager-scope volume-plugin-dir volume-stats-agg-period""");
        add(flags, Syntax.PATH, """
                client-ca-file=authentication.x509.clientCAFile
                image-credential-provider-bin-dir=cglet.imageCredentialProviders.binDir
                image-credential-provider-config=cglet.imageCredentialProviders.config
                pod-manifest-path=staticPodPath resolv-conf tls-cert-file tls-private-key-file""");
        add(flags, Syntax.NUMBER, """
                container-log-max-files event-burst event-qps=eventRecordQPS eviction-max-pod-grace-period healthz-port
                image-gc-high-threshold=imageGCHighThresholdPercent image-gc-low-threshold=imageGCLowThresholdPercent
                kube-api-burst=kubeAPIBurst kube-api-qps=kubeAPIQPS max-open-files max-pods node-status-max-images
                oom-score-adj pod-max-pids=podPidsLimit pods-per-core port read-only-port registry-burst
                registry-qps=registryPullQPS""");
        add(flags, Syntax.BOOLEAN, """
                anonymous-auth=authentication.anonymous.enabled authentication-token-webhook=authentication.webhook.enabled
                cgroups-per-qos=cgroupsPerQOS cpu-cfs-quota=cpuCFSQuota enable-controller-attach-detach
                enable-debugging-handlers enable-server
                fail-cgroupv1=failCgroupV1 fail-swap-on kernel-memcg-notification local-storage-capacity-isolation
                make-iptables-util-chains=makeIPTablesUtilChains protect-kernel-defaults register-node
                rotate-certificates rotate-server-certificates=serverTLSBootstrap seccomp-default serialize-image-pulls""");
        add(
                flags,
                Syntax.LIST,
                "allowed-unsafe-sysctls cluster-dns=clusterDNS enforce-node-allocatable tls-cipher-suites");
        add(flags, Syntax.MAP, """
                cpu-manager-policy-options eviction-minimum-reclaim eviction-soft-grace-period kube-reserved qos-reserved
                system-reserved topology-manager-policy-options""");
        add(flags, Syntax.THRESHOLDS, "eviction-hard eviction-soft");
        add(flags, Syntax.LABELS, "node-labels=cglet.nodeLabels");
        add(flags, Syntax.GATES, "feature-gates");
        add(flags, Syntax.TAINTS, "register-with-taints");
        add(flags, Syntax.RESERVATIONS, "reserved-memory");
        return flags;
    }

    /** A flag's field has its name in camel case, unless another follows an equals sign. */
    private static void add(List<ConfigFlag> flags, Syntax syntax, String table) {
        for (String entry : table.split("\\s+", -1)) {
            String[] parts = entry.split("=", 2);
            String field = parts.length == 2
                    ? parts[1]
                    : Pattern.compile("-(.)")
                            .matcher(entry)
                            .replaceAll(it -> it.group(1).toUpperCase(Locale.ROOT));
            flags.add(new ConfigFlag("--" + parts[0], field, syntax));
        }
    }

    /** The patches for this flag, given once for each value. Lists and maps add up, and otherwise the last one counts. */
    public List<Overlays.Source> patches(List<String> values) throws Refusal {
        String last = values.get(values.size() - 1);
        List<String> items = values.stream()
                .flatMap(value -> Stream.of(value.split(",", -1)))
                .map(String::strip)
                .filter(item -> !item.isEmpty())
                .toList();
        JsonNodeFactory json = JsonNodeFactory.instance;
        JsonNode value = switch (syntax) {
            case TEXT -> json.textNode(last);
            case PATH ->
                json.textNode(
                        last.isEmpty() ? "" : Path.of(last).toAbsolutePath().toString());
            case NUMBER -> number(last);
            case BOOLEAN -> bool(last);
            case LIST ->
                json.arrayNode().addAll(items.stream().map(json::textNode).toList());
            case MAP, THRESHOLDS, LABELS, GATES -> map(items);
            case TAINTS -> taints(items);
            case RESERVATIONS -> reservations(values);
        };
        boolean replaces = syntax == Syntax.MAP || syntax == Syntax.THRESHOLDS;
        return replaces ? List.of(patch(json.nullNode()), patch(value)) : List.of(patch(value));
    }

    private Overlays.Source patch(JsonNode value) {
        JsonNode document = value;
        String[] keys = field.split("\\.", -1);
        for (int i = keys.length - 1; i >= 0; i--) {
            document = JsonNodeFactory.instance.objectNode().set(keys[i], document);
        }
        return new Overlays.Source(name, document.toString().getBytes(UTF_8), false);
    }

    private JsonNode number(String text) throws Refusal {
        if (!text.matches("-?[0-9]{1,18}")) {
            throw malformed(text, "a whole number");
        }
        return JsonNodeFactory.instance.numberNode(Long.parseLong(text));
    }

    /** As Go's strconv.ParseBool. */
    private JsonNode bool(String text) throws Refusal {
        if (!text.matches("(?i)true|t|1|false|f|0")) {
            throw malformed(text, "true or false");
        }
        return JsonNodeFactory.instance.booleanNode(text.matches("(?i)true|t|1"));
    }

    private JsonNode map(List<String> items) throws Refusal {
        ObjectNode map = JsonNodeFactory.instance.objectNode();
        for (String item : items) {
            String[] pair = item.split(syntax == Syntax.THRESHOLDS ? " *< *" : " *= *", 2);
            if (pair.length < 2 || pair[0].isEmpty()) {
                throw malformed(
                        item,
                        syntax == Syntax.THRESHOLDS ? "of the form memory.available<100Mi" : "of the form key=value");
            }
            map.set(pair[0], syntax == Syntax.GATES ? bool(pair[1]) : map.textNode(pair[1]));
        }
        return map;
    }

    private JsonNode taints(List<String> items) throws Refusal {
        ArrayNode taints = JsonNodeFactory.instance.arrayNode();
        for (String item : items) {
            Matcher parts = Pattern.compile("([^=:]+)(?:=([^=:]*))?:(\\w+)").matcher(item);
            if (!parts.matches()) {
                throw malformed(item, "of the form key=value:NoSchedule");
            }
            taints.addObject()
                    .put("key", parts.group(1))
                    .put("value", parts.group(2))
                    .put("effect", parts.group(3));
        }
        return taints;
    }

    private JsonNode reservations(List<String> values) throws Refusal {
        ArrayNode nodes = JsonNodeFactory.instance.arrayNode();
        for (String item : String.join(";", values).split(";", -1)) {
            Matcher parts = Pattern.compile("([0-9]{1,4}):(.+)").matcher(item.strip());
            if (parts.matches()) {
                nodes.addObject()
                        .put("numaNode", Integer.parseInt(parts.group(1)))
                        .set("limits", map(List.of(parts.group(2).split(",", -1))));
            } else if (!item.isBlank()) {
                throw malformed(item, "of the form 0:memory=1Gi,hugepages-2Mi=2Mi");
            }
        }
        return nodes;
    }

    private Refusal malformed(String text, String expected) {
        return Refusal.ofBadInput(name + ": \"" + text + "\" is not " + expected);
    }
}
