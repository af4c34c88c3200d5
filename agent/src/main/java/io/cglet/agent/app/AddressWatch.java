package io.cglet.agent.app;

import io.cglet.agent.base.EventLoop;
import io.cglet.agent.model.api.IpAddresses;
import io.cglet.agent.model.config.NodeConfig;
import io.cglet.agent.pods.Reconciler;
import io.cglet.agent.policy.admission.NodePolicy;
import io.cglet.agent.runtime.Run;
import io.cglet.cgroupfs.machine.MachineAddress;
import io.cglet.cgroupfs.network.NetworkChanges;
import io.cglet.cgroupfs.watch.Watch;
import io.cglet.cgroupfs.watch.Watcher;
import java.io.IOException;
import java.util.Optional;

/** Follows the machine's main address, which DHCP may give after the agent has started, or change later. */
final class AddressWatch {
    private AddressWatch() {}

    /** Empty where the address stays. A Node's is in its certificate. */
    static Optional<Watch> open(
            AgentOptions options, NodePolicy first, Watcher watcher, EventLoop loop, Reconciler reconciler)
            throws IOException {
        if (options.cluster().isPresent()
                || options.simulated()
                || fixedAddress(first.config(), first.name()).isPresent()) {
            return Optional.empty();
        }
        Runnable follow = () -> {
            String address = MachineAddress.detect();
            loop.execute(() -> {
                NodePolicy policy = reconciler.policy();
                if (!policy.address().equals(address)) {
                    reconciler.reconfigure(policy.withAddress(address));
                }
            });
        };
        Watch watch = NetworkChanges.ofRoutes(watcher, follow);
        follow.run();
        return Optional.of(watch);
    }

    /** A cluster reaches a node by its name, so a name that is an address is the node's address. */
    static Optional<String> fixedAddress(NodeConfig config, String name) {
        return config.network().statedAddresses().stream()
                .findFirst()
                .or(() -> Optional.of(config.network().addresses())
                        .filter(it -> it.contains(IpAddresses.ANY_V6))
                        .map(any -> MachineAddress.detectV6()
                                .map(IpAddresses::format)
                                .orElse("::1")))
                .or(() -> Optional.of(name.equals("localhost") ? Run.LOOPBACK : name)
                        .filter(it -> it.matches("[0-9]{1,3}(\\.[0-9]{1,3}){3}")));
    }
}
