package io.cglet.cli.cluster;

import io.cglet.cgroupfs.machine.Machine;
import io.cglet.cli.SimulatedNode;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Three agents of one core each that join a control plane. The third joins by bootstrapping. */
final class SimulatedNodes {
    static final List<String> NAMES = List.of("localhost", "127.0.0.2", "127.0.0.3");

    private final Map<String, SimulatedNode> nodes = new LinkedHashMap<>();
    private final Map<String, Process> agents = new HashMap<>();
    private final ControlPlane cluster;
    private final Path folder;

    SimulatedNodes(ControlPlane cluster, Path folder) {
        this.cluster = cluster;
        this.folder = folder;
    }

    void start() throws IOException {
        for (String name : NAMES) {
            nodes.put(name, new SimulatedNode(folder.resolve(name)));
            configure(name, "");
            launch(name);
        }
    }

    SimulatedNode get(String name) {
        return nodes.get(name);
    }

    Collection<SimulatedNode> all() {
        return nodes.values();
    }

    Process agent(String name) {
        return agents.get(name);
    }

    private void configure(String name, String more) throws IOException {
        Files.writeString(folder.resolve(name + ".yaml"), """
                authentication: {x509: {clientCAFile: %s/ca.crt}}
                systemReserved: {cpu: "%d"}
                evictionPressureTransitionPeriod: 1s
                registerWithTaints: [{key: test, effect: PreferNoSchedule}]
                cglet:
                  runtime: host
                  allowHostPods: %s
                  extendedResources: {example.com/widget: 2}
                  nodeLabels: {topology.kubernetes.io/zone: zone-%d}
                %s
                """.formatted(
                        cluster.folder,
                        Machine.detect().onlineCpus() - 1,
                        !more.equals("# no host pods"),
                        NAMES.indexOf(name),
                        more));
    }

    void reconfigure(String name, String more) throws Exception {
        configure(name, more);
        ControlPlane.require("sh", "-c", "kill -HUP " + agents.get(name).pid());
    }

    void launch(String name) throws IOException {
        List<String> options = new ArrayList<>(List.of("--node-name", name, "--config", folder + "/" + name + ".yaml"));
        options.addAll(
                name.equals("127.0.0.3")
                        ? List.of(
                                "--kubeconfig",
                                folder + "/issued.kubeconfig",
                                "--bootstrap-kubeconfig",
                                cluster.kubeconfig("bootstrap").toString())
                        : List.of("--kubeconfig", cluster.kubeconfig(name).toString()));
        agents.put(name, nodes.get(name).launch("daemon", options.toArray(String[]::new)));
    }
}
