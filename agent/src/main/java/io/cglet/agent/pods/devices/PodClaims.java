package io.cglet.agent.pods.devices;

import io.cglet.agent.model.api.AllocatedClaim;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.policy.resources.DeviceHealth;
import io.cglet.agent.report.status.HeldDevice;
import io.cglet.cgroupfs.IdSet;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;

/**
 * The claims that drivers may have prepared for one pod. It is stored as it stands, before any driver is asked.
 *
 * @param bootId the boot in which all were prepared; empty before that, and once the first may have been unprepared
 */
public record PodClaims(
        String uid, NamespacedName pod, String bootId, List<AllocatedClaim> claims, List<Device> devices) {
    /** As its driver has prepared it. With no requests, it is for every container that uses the claim. */
    public record Device(
            String claimUid, String driver, String pool, String name, List<String> requests, List<String> cdiDevices) {
        boolean isFor(AllocatedClaim.Use use) {
            return use.request().isEmpty()
                    || requests.isEmpty()
                    || requests.stream().map(Device::main).anyMatch(main(use.request())::equals);
        }

        /** Without the name of a subrequest. */
        private static String main(String request) {
            return request.split("/", 2)[0];
        }
    }

    /** What a driver says of a device. */
    public record Health(DeviceHealth status, String message) {
        public static final Health UNKNOWN = new Health(DeviceHealth.UNKNOWN, "");
    }

    public boolean has(String claimUid) {
        return claims.stream().anyMatch(it -> it.uid().equals(claimUid));
    }

    public PodClaims unprepared(List<AllocatedClaim> next) {
        return new PodClaims(uid, pod, "", next, List.of());
    }

    public List<HeldDevice> held(Function<Device, Health> healthOf) {
        List<HeldDevice> held = new ArrayList<>();
        for (AllocatedClaim claim : claims) {
            for (AllocatedClaim.Use use : claim.uses()) {
                devices.stream()
                        .filter(it -> it.claimUid().equals(claim.uid()) && it.isFor(use))
                        .forEach(it -> {
                            Health health = healthOf.apply(it);
                            String id = String.join("/", it.driver(), it.pool(), it.name());
                            held.add(new HeldDevice(
                                    use.container(),
                                    use.resource(),
                                    id,
                                    health.status(),
                                    health.message(),
                                    IdSet.EMPTY,
                                    Optional.of(new HeldDevice.OfClaim(
                                            claim.key(), it.driver(), it.pool(), it.name(), it.cdiDevices()))));
                        });
            }
        }
        return held;
    }
}
