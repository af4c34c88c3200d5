package io.cglet.agent.model.config;

import io.cglet.agent.model.config.CpuManagerConfig.Alignment;
import io.cglet.agent.model.config.CpuManagerConfig.Option;
import io.cglet.agent.model.document.Field;
import io.cglet.agent.model.document.Spelling;
import io.cglet.cgroupfs.IdSet;
import java.util.Arrays;
import java.util.EnumSet;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;

/** Reads the fields of the CPU manager and the topology manager. */
final class CpuManagerFields {
    private static final List<String> ALPHA_OPTIONS = List.of("distribute-cpus-across-cores", "align-by-socket");

    private CpuManagerFields() {}

    static IdSet reservedCpus(Field root) {
        return root.get("reservedSystemCPUs").parse(IdSet::parse).orElse(IdSet.EMPTY);
    }

    static CpuManagerConfig read(Field root, NodeConfig.Reservations reservations) {
        Field policy = root.get("cpuManagerPolicy");
        boolean pins = policy.is("static");
        if (pins
                && reservations.kube().cpuMillis() == 0
                && reservations.system().cpuMillis() == 0) {
            policy.error(
                    "the static policy needs at least one reserved CPU",
                    "set reservedSystemCPUs, or cpu under kubeReserved or systemReserved");
        }
        Field options = root.get("cpuManagerPolicyOptions");
        if (!pins && !options.entries().isEmpty()) {
            options.error("need the static policy", "set cpuManagerPolicy: static");
        }
        return new CpuManagerConfig(
                pins,
                reservedCpus(root),
                options(options),
                named(Alignment.values(), root.get("topologyManagerPolicy").text())
                        .orElse(Alignment.NONE),
                root.get("topologyManagerScope").is("pod"));
    }

    private static Set<Option> options(Field options) {
        Set<Option> chosen = EnumSet.noneOf(Option.class);
        for (Field field : options.entries()) {
            Optional<Option> option = named(Option.values(), field.name());
            boolean on = field.text().equalsIgnoreCase("true");
            if (ALPHA_OPTIONS.contains(field.name())) {
                field.warn("cglet ignores this option", "");
            } else if (option.isEmpty()) {
                List<String> known = Arrays.stream(Option.values())
                        .map(CpuManagerFields::nameOf)
                        .toList();
                field.error("unknown option", Spelling.suggest(field.name(), known));
            } else if (!on && !field.text().equalsIgnoreCase("false")) {
                field.error("must be \"true\" or \"false\"", "");
            } else if (on) {
                chosen.add(option.get());
            }
        }
        Option spread = Option.DISTRIBUTE_CPUS_ACROSS_NUMA;
        Option packed = Option.PREFER_ALIGN_CPUS_BY_UNCORECACHE;
        if (chosen.containsAll(Set.of(spread, packed))) {
            options.get(nameOf(packed)).error("cannot be set together with " + nameOf(spread), "keep one of them");
        }
        return chosen;
    }

    private static <T extends Enum<T>> Optional<T> named(T[] values, String name) {
        return Arrays.stream(values).filter(it -> nameOf(it).equals(name)).findFirst();
    }

    static String nameOf(Enum<?> value) {
        return value.name().toLowerCase(Locale.ROOT).replace('_', '-');
    }
}
