package io.cglet.agent.model.config;

import io.cglet.agent.model.api.Quantity;
import io.cglet.agent.model.config.NodeConfig.Reserved;
import io.cglet.agent.model.document.Field;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.CpuShares;
import io.cglet.cgroupfs.IdSet;
import io.cglet.cgroupfs.Limit;
import io.cglet.cgroupfs.subtree.Reservation;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.OptionalLong;

/** Reads the fields that say what pods may not use. */
final class ReservationFields {
    private ReservationFields() {}

    static NodeConfig.Reservations read(Field root) {
        Field enforce = root.get("enforceNodeAllocatable");
        List<String> levels = enforce.items().stream().map(Field::text).toList();
        if (levels.contains("none") && levels.size() > 1) {
            enforce.error("cannot combine \"none\" with other values", "");
        }
        // As in the kubelet, a list of CPUs replaces both amounts of cpu.
        IdSet cpus = CpuManagerFields.reservedCpus(root);
        Reserved kube = reserved(root.get("kubeReserved"), cpus.isEmpty() ? OptionalLong.empty() : OptionalLong.of(0));
        Reserved system = reserved(
                root.get("systemReserved"),
                cpus.isEmpty() ? OptionalLong.empty() : OptionalLong.of(cpus.size() * 1000L));
        Field kubeCgroup = root.get("kubeReservedCgroup");
        Field systemCgroup = root.get("systemReservedCgroup");
        List<NodeConfig.Enforced> outside = new ArrayList<>();
        for (Field level : enforce.items()) {
            if (level.text().contains("reserved")) {
                boolean ofKube = level.text().startsWith("kube");
                outside(level, ofKube ? kubeCgroup : systemCgroup, ofKube ? kube : system)
                        .ifPresent(it -> outside.add(new NodeConfig.Enforced(level.text(), it)));
            }
        }
        Field qos = root.get("qosReserved", "memory");
        return new NodeConfig.Reservations(
                kube,
                system,
                !enforce.isPresent() || levels.contains("pods"),
                List.copyOf(outside),
                qos.isPresent() ? OptionalInt.of(ConfigReader.percent(qos, 0, 100)) : OptionalInt.empty());
    }

    private static Optional<Reservation> outside(Field level, Field cgroup, Reserved reserved) {
        if (!cgroup.text().matches("(/(?!\\.\\.?(/|$))[^/\\p{Cntrl}]+)+")) {
            (cgroup.isPresent() ? cgroup : level)
                    .error(
                            level.text() + " needs the path of a cgroup in " + cgroup.name(),
                            "write for example /system.slice");
            return Optional.empty();
        }
        boolean cpuOnly = level.text().endsWith("-compressible");
        return Optional.of(new Reservation(
                CgroupPath.of(cgroup.text()),
                Optional.of(reserved.cpuMillis()).filter(millis -> millis > 0).map(CpuShares::ofMillis),
                cpuOnly || reserved.memoryBytes() <= 0 ? Limit.UNLIMITED : Limit.of(reserved.memoryBytes()),
                cpuOnly || reserved.pids() <= 0 ? Limit.UNLIMITED : Limit.of(reserved.pids())));
    }

    private static Reserved reserved(Field reserved, OptionalLong cpuMillis) {
        return new Reserved(
                cpuMillis.orElse(amount(reserved.get("cpu")).millis()),
                amount(reserved.get("memory")).value(),
                amount(reserved.get("pid")).value(),
                amount(reserved.get("ephemeral-storage")).value());
    }

    private static Quantity amount(Field field) {
        Quantity amount = field.quantityOrZero();
        if (amount.signum() < 0) {
            field.error(field.text() + " is negative", "");
        }
        return amount;
    }
}
