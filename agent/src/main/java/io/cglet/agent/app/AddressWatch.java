package io.cglet.agent.app;

import io.cglet.agent.base.EventLoop;
import io.cglet.agent.pods.Reconciler;
import io.cglet.agent.policy.admission.NodePolicy;
import io.cglet.cgroupfs.machine.MachineAddress;
import io.cglet.cgroupfs.network.NetworkChanges;
import io.cglet.cgroupfs.watch.Watch;
import io.cglet.cgroupfs.watch.Watcher;
import java.io.IOException;

/** Follows the machine's main address, which DHCP may give after the agent has started, or change later. */
final class AddressWatch {
    private AddressWatch() {}

    static Watch open(Watcher watcher, EventLoop loop, Reconciler reconciler) throws IOException {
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
        return watch;
    }
}
