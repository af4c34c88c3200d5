package io.cglet.cli.plan;

import io.cglet.agent.base.Refusal;
import io.cglet.agent.model.api.Quantity;
import io.cglet.agent.model.api.ResourceRequirements;
import io.cglet.agent.model.document.Spelling;
import io.cglet.agent.policy.resources.Hardware;
import io.cglet.agent.policy.resources.NodeResources;
import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.IdSet;
import io.cglet.cgroupfs.machine.NumaMemory;
import io.cglet.cgroupfs.machine.Topology;
import io.cglet.cli.render.Text;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The values of {@code --capacity} and {@code --topology}. */
final class CapacityOption {
    private static final List<String> RESOURCES = List.of("cpu", "memory", "pids", ResourceRequirements.STORAGE);
    private static final Pattern TOPOLOGY = Pattern.compile("([1-9][0-9]?)x([1-9][0-9]{0,2})x([1-8])");
    private static final int MOST_CPUS = 8192;

    private CapacityOption() {}

    /** What the options leave out is unknown, but for the machine's architecture and swap. */
    static NodeResources parse(List<String> pairs, Optional<String> topology, NodeResources machine) throws Refusal {
        Map<String, Long> amounts = new HashMap<>();
        for (String pair :
                pairs.isEmpty() ? new String[0] : String.join(",", pairs).split(",", -1)) {
            String[] parts = pair.split("=", 2);
            if (parts.length < 2) {
                throw invalid(pair, "is not NAME=AMOUNT; write for example cpu=8,memory=8Gi");
            }
            String name = parts[0].strip();
            requireKnown(pair, name);
            Quantity amount = amount(pair, parts[1].strip());
            if (amounts.put(name, name.equals("cpu") ? amount.millis() : amount.value()) != null) {
                throw invalid(pair, "repeats " + name);
            }
        }
        Topology cpus = machine.hardware().topology();
        if (topology.isPresent()) {
            cpus = topology(topology.get());
            amounts.putIfAbsent("cpu", cpus.cpus().size() * 1000L);
        } else if (amounts.containsKey("cpu") && !find(amounts, "cpu").equals(machine.cpuMillis())) {
            cpus = Topology.uniform(
                    1, (int) Math.min(MOST_CPUS, (find(amounts, "cpu").orElse(0) - 1) / 1000 + 1), 1);
        }
        Map<Bytes, Bytes> pools = new TreeMap<>();
        amounts.forEach((name, bytes) -> ResourceRequirements.hugePageBytes(name)
                .ifPresent(page -> pools.put(new Bytes(page), new Bytes(bytes))));
        Hardware hardware = machine.hardware()
                .withTopology(cpus)
                .withHugePages(Optional.of(pools).filter(it -> !it.isEmpty()))
                .withNumaMemory(evenly(cpus.memoryNodes(), find(amounts, "memory"), pools));
        return new NodeResources(
                find(amounts, "cpu"),
                find(amounts, "memory"),
                find(amounts, "pids"),
                machine.pageSize(),
                find(amounts, ResourceRequirements.STORAGE),
                hardware);
    }

    private static Map<Integer, NumaMemory> evenly(IdSet nodes, OptionalLong memoryBytes, Map<Bytes, Bytes> pools) {
        if (nodes.isEmpty() || memoryBytes.isEmpty()) {
            return Map.of();
        }
        Map<Bytes, Bytes> shares = new TreeMap<>(pools);
        shares.replaceAll((page, all) -> new Bytes(all.value() / nodes.size()));
        NumaMemory each = new NumaMemory(new Bytes(memoryBytes.getAsLong() / nodes.size()), shares);
        return nodes.stream().boxed().collect(Collectors.toMap(node -> node, node -> each));
    }

    private static void requireKnown(String pair, String name) throws Refusal {
        if (name.equals("pods") || name.contains("/")) {
            String field = name.equals("pods") ? "maxPods" : "cglet.extendedResources";
            throw invalid(pair, "belongs in the configuration, as " + field);
        }
        if (!RESOURCES.contains(name) && !name.matches("hugepages-[1-9][0-9]{0,4}[KMG]i")) {
            List<String> known = Stream.concat(RESOURCES.stream(), Stream.of("hugepages-2Mi"))
                    .toList();
            throw invalid(pair, "names an unknown resource; " + Spelling.suggest(name, known));
        }
    }

    private static Topology topology(String text) throws Refusal {
        Matcher shape = TOPOLOGY.matcher(text);
        int[] counts = shape.matches()
                ? IntStream.of(1, 2, 3)
                        .map(group -> Integer.parseInt(shape.group(group)))
                        .toArray()
                : new int[0];
        if (counts.length == 0 || counts[0] * counts[1] * counts[2] > MOST_CPUS) {
            throw Refusal.ofBadInput("--topology: \"" + Text.safe(text) + "\" is not SOCKETSxCORESxTHREADS for at most "
                    + MOST_CPUS + " CPUs; write for example 2x8x2");
        }
        return Topology.uniform(counts[0], counts[1], counts[2]);
    }

    private static Quantity amount(String pair, String text) throws Refusal {
        try {
            Quantity amount = Quantity.parse(text);
            if (amount.signum() <= 0) {
                throw invalid(pair, "must be above 0");
            }
            return amount;
        } catch (IllegalArgumentException e) {
            throw invalid(pair, "needs a quantity such as 8, 1500m or 8Gi");
        }
    }

    private static OptionalLong find(Map<String, Long> amounts, String name) {
        Long amount = amounts.get(name);
        return amount == null ? OptionalLong.empty() : OptionalLong.of(amount);
    }

    private static Refusal invalid(String pair, String problem) {
        return Refusal.ofBadInput("--capacity: \"" + Text.safe(pair) + "\" " + problem);
    }
}
