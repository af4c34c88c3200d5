package io.cglet.agent.runtime.cri;

import io.cglet.agent.model.api.PodSpec;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/** Which sysctls a pod may set, by the kubelet's rules (pkg/kubelet/sysctl). */
final class Sysctls {
    private static final Set<String> SAFE = Set.of(
            "kernel.shm_rmid_forced",
            "net.ipv4.ip_local_port_range",
            "net.ipv4.tcp_syncookies",
            "net.ipv4.ping_group_range",
            "net.ipv4.ip_unprivileged_port_start",
            "net.ipv4.ip_local_reserved_ports",
            "net.ipv4.tcp_keepalive_time",
            "net.ipv4.tcp_fin_timeout",
            "net.ipv4.tcp_keepalive_intvl",
            "net.ipv4.tcp_keepalive_probes",
            "net.ipv4.tcp_rmem",
            "net.ipv4.tcp_wmem");

    private Sysctls() {}

    static Map<String, String> of(PodSpec spec) {
        Map<String, String> values = new TreeMap<>();
        spec.securityContext().sysctls().forEach((name, value) -> values.put(dotted(name), value));
        return values;
    }

    /** In a name written as a path, dots and slashes have changed places. */
    private static String dotted(String name) {
        return name.matches("[^.]*/.*")
                ? name.replace('.', '\0').replace('/', '.').replace('\0', '/')
                : name;
    }

    static List<String> refusals(PodSpec spec, List<String> allowed) {
        List<String> refusals = new ArrayList<>();
        for (String name : of(spec).keySet()) {
            boolean network = name.startsWith("net.");
            boolean ipc = name.matches("kernel\\.(shm.*|msg.*|sem)|fs\\.mqueue\\..*");
            boolean listed = allowed.stream()
                    .map(Sysctls::dotted)
                    .anyMatch(it ->
                            it.endsWith("*") ? name.startsWith(it.substring(0, it.length() - 1)) : it.equals(name));
            String field = "spec.securityContext.sysctls: " + name;
            if (!(network || ipc)
                    || (network ? spec.hostNetwork() : spec.namespaces().hostIpc())) {
                refusals.add(
                        field
                                + " would change the whole machine, since it is not namespaced or the pod shares that namespace with the host");
            } else if (!SAFE.contains(name) && !listed) {
                refusals.add(field + " is not safe; list it in allowedUnsafeSysctls");
            }
        }
        return refusals;
    }
}
