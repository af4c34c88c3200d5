package io.cglet.agent.managers.service;

import io.cglet.agent.model.api.Cidr;
import io.cglet.agent.policy.service.ServiceAllocator;
import java.io.IOException;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/**
 * Makes the range of cluster IPs local, by giving loopback one address of it. The machine can then use them without a
 * default route, and none that no rule translates leaves it. Blocks.
 *
 * @param label marks the address as this agent's
 */
record RangeAddress(String label) {
    private static final Pattern LINE =
            Pattern.compile("(?m)^\\d+: \\S+\\s+inet ([\\d.]+)(/\\d+)? .*? ([^\\s\\\\]+)\\\\");

    private record Address(String address, String prefix, String label) {
        @Override
        public String toString() {
            return address + prefix;
        }
    }

    private static List<Address> all() throws IOException {
        return LINE.matcher(NetworkTool.IP.run("-o", "-4", "address", "show"))
                .results()
                .map(it -> new Address(it.group(1), Objects.requireNonNullElse(it.group(2), "/32"), it.group(3)))
                .toList();
    }

    /**
     * Returns the machine's other addresses. A range that overlaps one of their networks is not taken. One that is in use
     * already is kept, with a warning, since a VPN that comes up later must not stop the Services.
     */
    Set<String> converge(Cidr range, List<String> warnings) throws IOException {
        Address wanted = new Address(ServiceAllocator.machineAddress(range), "/" + range.prefixBits(), label);
        List<Address> all = all();
        List<Address> others =
                all.stream().filter(it -> !it.label().equals(label)).toList();
        for (Address other : others) {
            if (Cidr.parse(other.toString()).overlaps(range)) {
                String overlap = range + ", the range for Services, overlaps " + other + " of " + other.label()
                        + "; set cglet.serviceCIDR to a free one";
                if (!all.contains(wanted)) {
                    throw new IOException(overlap);
                }
                warnings.add("Part of another network cannot be reached: " + overlap);
            }
        }
        remove(all.stream().filter(it -> !it.equals(wanted)).toList());
        if (!all.contains(wanted)) {
            NetworkTool.IP.run("address", "add", wanted.toString(), "dev", "lo", "scope", "host", "label", label);
        }
        return others.stream().map(Address::address).collect(Collectors.toSet());
    }

    void remove() throws IOException {
        remove(all());
    }

    private void remove(List<Address> addresses) throws IOException {
        for (Address address : addresses) {
            if (address.label().equals(label)) {
                NetworkTool.IP.run("address", "del", address.toString(), "dev", "lo");
            }
        }
    }
}
