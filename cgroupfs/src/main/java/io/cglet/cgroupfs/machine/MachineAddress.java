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

    /** The IPv4 address of the interface with the default route; without one, loopback's. */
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
                    .findFirst()
                    .orElse(InetAddress.getLoopbackAddress())
                    .getHostAddress();
        } catch (IOException noNetwork) {
            return InetAddress.getLoopbackAddress().getHostAddress();
        }
    }
}
