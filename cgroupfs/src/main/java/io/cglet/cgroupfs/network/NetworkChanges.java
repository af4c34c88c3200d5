package io.cglet.cgroupfs.network;

import io.cglet.cgroupfs.linux.Descriptor;
import io.cglet.cgroupfs.linux.KernelException;
import io.cglet.cgroupfs.linux.Libc;
import io.cglet.cgroupfs.watch.Watch;
import io.cglet.cgroupfs.watch.Watcher;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** Tells of changes of the network, through netlink. Calls back on the watcher's thread, once for any number of them. */
public final class NetworkChanges {
    private static final short AF_NETLINK = 16;
    private static final int SOCK_RAW = 3;
    private static final int NETLINK_ROUTE = 0;
    private static final int RTNLGRP_IPV4_ROUTE = 7;
    private static final int NETLINK_NETFILTER = 12;
    private static final int NFNLGRP_NFTABLES = 7;
    private static final int ADDRESS_BYTES = 12;

    static {
        Libc.bind(NetworkChanges.class);
    }

    private NetworkChanges() {}

    private static native int socket(int family, int type, int protocol);

    private static native int bind(int fd, byte[] address, int length);

    /** As {@code nft monitor} does. Takes CAP_NET_ADMIN. */
    public static Watch ofRuleset(Watcher watcher, Runnable changed) throws KernelException {
        return watch(watcher, "nftables", NETLINK_NETFILTER, NFNLGRP_NFTABLES, changed);
    }

    /** Of IPv4. An address that comes or goes also changes a route, in the local table. */
    public static Watch ofRoutes(Watcher watcher, Runnable changed) throws KernelException {
        return watch(watcher, "routes", NETLINK_ROUTE, RTNLGRP_IPV4_ROUTE, changed);
    }

    private static Watch watch(Watcher watcher, String what, int protocol, int group, Runnable changed)
            throws KernelException {
        String attempt = "listen for changes of " + what;
        int type = SOCK_RAW | Descriptor.CLOSE_ON_EXEC | Descriptor.NON_BLOCKING;
        Descriptor socket =
                Descriptor.adopt(Libc.call(attempt, () -> socket(AF_NETLINK, type, protocol)), "a netlink socket");
        // A sockaddr_nl: the family, padding, a port that the kernel chooses, and the groups.
        byte[] address = ByteBuffer.allocate(ADDRESS_BYTES)
                .order(ByteOrder.nativeOrder())
                .putShort(AF_NETLINK)
                .putShort((short) 0)
                .putInt(0)
                .putInt(1 << (group - 1))
                .array();
        try {
            Libc.call(attempt, () -> bind(socket.number(), address, address.length));
        } catch (KernelException e) {
            socket.close();
            throw e;
        }
        Watch reading = watcher.onReadable(socket, () -> {
            discardMessages(socket);
            changed.run();
        });
        return () -> {
            reading.close();
            socket.close();
        };
    }

    /** A read takes a whole message, however little of it fits. */
    private static void discardMessages(Descriptor socket) {
        try {
            byte[] start = new byte[1];
            while (true) {
                socket.read(start);
            }
        } catch (KernelException e) {
            // There is none left, or some were dropped. Either way there has been a change.
        }
    }
}
