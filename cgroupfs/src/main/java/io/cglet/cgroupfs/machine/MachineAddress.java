package io.cglet.cgroupfs.machine;

import java.io.IOException;
import java.net.Inet4Address;
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.Optional;

/** The address by which others reach this machine. Finding it sends nothing. */
public final class MachineAddress {
    private MachineAddress() {}

    /** A global or unique local IPv6 address of the interface with that family's default route. */
    public static Optional<InetAddress> detectV6() {
        try {
            // The columns are destination and prefix, source and prefix, next hop, metric, two counts, flags and
            // interface.
            Optional<String> name = Files.readAllLines(Path.of("/proc/net/ipv6_route")).stream()
                    .map(line -> line.split("\\s+", -1))
                    .filter(route -> route.length > 9 && route[1].equals("00") && !route[9].equals("lo"))
                    .min(Comparator.comparing(route -> route[5]))
                    .map(route -> route[9]);
            return Optional.ofNullable(name.isEmpty() ? null : NetworkInterface.getByName(name.get())).stream()
                    .flatMap(NetworkInterface::inetAddresses)
                    .filter(address -> !(address instanceof Inet4Address) && !address.isLinkLocalAddress())
                    .findFirst();
        } catch (IOException noNetwork) {
            return Optional.empty();
        }
    }

    /** As for a kubelet, the first IPv4 address of the interface with the default route; without one, loopback's. */
    public static String detect() {
        try {
            // The columns are interface, destination, gateway, flags, two counts, metric and mask.
            Optional<String> name = Files.readAllLines(Path.of("/proc/net/route")).stream()
                    .map(line -> line.split("\\s+", -1))
                    .filter(route -> route.length > 7 && route[1].equals("00000000") && route[7].equals("00000000"))
                    .min(Comparator.comparingLong(route -> Long.parseLong(route[6])))
                    .map(route -> route[0]);
            return Optional.ofNullable(name.isEmpty() ? null : NetworkInterface.getByName(name.get())).stream()
                    .flatMap(NetworkInterface::inetAddresses)
                    .filter(Inet4Address.class::isInstance)
                    // The JDK reverses the kernel's order, and a later one may be a floating address.
                    .reduce((later, earlier) -> earlier)
                    .orElse(InetAddress.getLoopbackAddress())
                    .getHostAddress();
        } catch (IOException noNetwork) {
            return InetAddress.getLoopbackAddress().getHostAddress();
        }
    }
}
