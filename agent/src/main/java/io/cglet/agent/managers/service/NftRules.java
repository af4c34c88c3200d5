package io.cglet.agent.managers.service;

import io.cglet.agent.model.api.Cidr;
import io.cglet.agent.model.api.Service;
import io.cglet.agent.policy.service.Frontend;
import io.cglet.agent.policy.service.ProxyPlan;
import io.cglet.agent.policy.service.ServiceAllocator;
import io.cglet.agent.policy.service.ServiceEndpoints;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.IntPredicate;
import java.util.stream.Collectors;

/** The rules that forward Services, as input for nft. Only the first packet of a connection goes through those for NAT. */
final class NftRules {
    /** Not 53, which a DNS server of the user's may want on every address. Only root can take it from dnsmasq. */
    static final int DNS_PORT = 553;

    /** Part of a rule that is always there, as nft lists it. */
    static final String IN_EVERY_TABLE = "jump external";

    private final String machine;
    private final Map<String, List<String>> chains = new LinkedHashMap<>();
    private final Map<String, String> sets = new TreeMap<>();

    /**
     * Works out the rules.
     *
     * @param isEphemeral whether the kernel may choose this port for a client
     */
    NftRules(ProxyPlan plan, List<Frontend> frontends, boolean servesDns, IntPredicate isEphemeral) {
        this.machine = ServiceAllocator.machineAddress(plan.range());
        hook("prerouting", "nat", "prerouting", -110);
        hook("output", "nat", "output", -110);
        hook("postrouting", "nat", "postrouting", 90);
        hook("input", "filter", "input", 0);
        hook("from-localhost", "filter", "output", -300);
        hook("to-localhost", "filter", "input", 110);
        chains.put("cluster", new ArrayList<>());
        add("external", "ip daddr " + plan.range() + " return");
        frontends.forEach(this::forward);
        frontends.stream()
                .filter(it -> it.kind() == Frontend.Kind.NODE_PORT && !isEphemeral.test(it.number()))
                .forEach(this::fromLocalhost);
        if (servesDns) {
            add(
                    "cluster",
                    "ip daddr " + machine + " meta l4proto { tcp, udp } th dport 53 dnat to " + machine + ":"
                            + DNS_PORT);
        }
        if (!plan.podAddresses().isEmpty()) {
            String pods = "{ " + String.join(", ", plan.podAddresses()) + " }";
            // The route back must be the way it came, or a neighbour could pass for a pod.
            add("prerouting", "ip saddr " + pods + " fib saddr . iif oif exists jump cluster");
            // On one bridge, the answer would otherwise go straight to the client and never be translated back.
            add("postrouting", "ct status dnat ip saddr " + pods + " ip daddr " + pods + " masquerade");
        }
        add("prerouting", IN_EVERY_TABLE);
        add("output", "jump cluster");
        add("output", "jump external");
        add("postrouting", "ip saddr " + machine + " oif != lo masquerade");
        // The whole range is local, so what no rule translated would reach any server that listens on all addresses.
        String untranslated = "ip daddr " + plan.range() + " ct state new ct status & dnat == 0 ";
        add("input", untranslated + "meta l4proto tcp reject with tcp reset");
        add("input", untranslated + "reject");
    }

    private void hook(String chain, String type, String hook, int priority) {
        add(chain, "type " + type + " hook " + hook + " priority " + priority + "; policy accept;");
    }

    private void add(String chain, String rule) {
        chains.computeIfAbsent(chain, any -> new ArrayList<>()).add(rule);
    }

    private void forward(Frontend frontend) {
        String machines = frontend.kind() == Frontend.Kind.NODE_PORT
                ? "fib daddr type local"
                : "ip daddr != 127.0.0.0/8 fib daddr type local";
        String match = frontend.protocol() + " dport " + frontend.number() + " "
                + frontend.address().map(it -> "ip daddr " + it).orElse(machines);
        List<String> allowed = frontend.owner().service().loadBalancerSourceRanges();
        if (frontend.kind() == Frontend.Kind.LOAD_BALANCER && !allowed.isEmpty()) {
            // One rule for each range, since older versions of nft refuse ranges that overlap in a set.
            String others = allowed.stream()
                    .filter(it -> !it.contains(":"))
                    .map(it -> " ip saddr != " + Cidr.parse(it))
                    .collect(Collectors.joining());
            // Not the machine itself, whose probes of a pod on that port must get through.
            add("external", match + others + " fib saddr type != local drop");
        }
        if (!frontend.endpoints().isEmpty()) {
            add(
                    frontend.kind() == Frontend.Kind.CLUSTER_IP ? "cluster" : "external",
                    match + " goto " + chainOf(frontend));
        }
    }

    /** Each endpoint is taken with the chance that is left for it. */
    private String chainOf(Frontend frontend) {
        Service service = frontend.owner().service();
        String chain = String.join(
                "/",
                "service",
                service.key().namespace(),
                service.key().name(),
                frontend.protocol(),
                Integer.toString(frontend.port().port()));
        if (chains.containsKey(chain)) {
            return chain;
        }
        List<ServiceEndpoints.Endpoint> endpoints = frontend.endpoints();
        List<String> picks = new ArrayList<>();
        for (ServiceEndpoints.Endpoint endpoint : endpoints) {
            // A redirect leads to loopback from the machine itself, and otherwise to the address of the interface.
            String send = "meta l4proto " + frontend.protocol()
                    + (Cidr.isLoopback(endpoint.address())
                            ? " redirect to :" + endpoint.port()
                            : " dnat to " + endpoint);
            if (Cidr.isLoopback(endpoint.address()) && frontend.protocol().equals("udp")) {
                // A server on all addresses answers a client on the machine from that client's own address.
                add(
                        "postrouting",
                        "udp dport " + endpoint.port() + " ip daddr 127.0.0.1 ct status dnat snat to 127.0.0.1");
            }
            if (service.affinitySeconds().isPresent()) {
                int seconds = service.affinitySeconds().getAsInt();
                String clients = chain + "/" + endpoint.address() + "/" + endpoint.port() + "/" + seconds;
                sets.put(clients, "type ipv4_addr; size 65535; flags dynamic,timeout; timeout " + seconds + "s;");
                send = "update @" + clients + " { ip saddr } " + send;
                add(chain, "ip saddr @" + clients + " " + send);
            }
            int left = endpoints.size() - picks.size();
            picks.add((left > 1 ? "numgen random mod " + left + " 0 " : "") + send);
        }
        picks.forEach(rule -> add(chain, rule));
        return chain;
    }

    /**
     * The kernel routes nothing from 127.0.0.1 to a pod unless route_localnet is set, which would also open loopback to
     * the neighbours. So the client gets another address before conntrack sees it, and its own back on the answer.
     */
    private void fromLocalhost(Frontend frontend) {
        String port = frontend.protocol() + " %s " + frontend.number();
        add(
                "from-localhost",
                port.formatted("dport") + " ip saddr 127.0.0.1 ip daddr 127.0.0.1 ip saddr set " + machine);
        add(
                "to-localhost",
                port.formatted("sport") + " ip saddr 127.0.0.1 ip daddr " + machine + " ip daddr set 127.0.0.1");
    }

    /** Whether it has a chain or a set of this name. */
    boolean defines(String name) {
        return chains.containsKey(name) || sets.containsKey(name);
    }

    /** What goes between the braces of the table. */
    String body() {
        StringBuilder text = new StringBuilder();
        sets.forEach((name, type) -> text.append("  set " + name + " { " + type + " }\n"));
        chains.forEach((name, rules) -> {
            text.append("  chain " + name + " {\n");
            rules.forEach(rule -> text.append("    " + rule + "\n"));
            text.append("  }\n");
        });
        return text.toString();
    }
}
