package io.cglet.agent.model.api;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The fields of a pod's spec that give its host name, its resolver and its /etc/hosts. */
public record PodDns(
        Optional<String> hostname,
        Optional<String> subdomain,
        Optional<String> hostnameOverride,
        boolean setHostnameAsFqdn,
        String policy,
        Config config,
        List<HostAlias> hostAliases) {
    /** An option that takes no value has an empty one. */
    public record Config(List<String> nameservers, List<String> searches, Map<String, String> options) {
        public boolean isEmpty() {
            return nameservers.isEmpty() && searches.isEmpty() && options.isEmpty();
        }
    }

    public record HostAlias(String ip, List<String> hostnames) {}

    static PodDns of(JsonNode spec) {
        JsonNode config = spec.path("dnsConfig");
        return new PodDns(
                JsonFields.text(spec, "hostname"),
                JsonFields.text(spec, "subdomain"),
                JsonFields.text(spec, "hostnameOverride"),
                spec.path("setHostnameAsFQDN").asBoolean(),
                JsonFields.textOrEmpty(spec, "dnsPolicy"),
                new Config(
                        JsonFields.texts(config, "nameservers"),
                        JsonFields.texts(config, "searches"),
                        JsonFields.namedValues(config, "options")),
                JsonFields.list(
                        spec,
                        "hostAliases",
                        it -> new HostAlias(JsonFields.textOrEmpty(it, "ip"), JsonFields.texts(it, "hostnames"))));
    }
}
