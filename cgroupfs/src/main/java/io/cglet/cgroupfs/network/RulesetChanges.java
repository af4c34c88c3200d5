package io.cglet.cgroupfs.network;

import io.cglet.cgroupfs.linux.Descriptor;
import io.cglet.cgroupfs.linux.KernelException;
import io.cglet.cgroupfs.linux.Libc;
import io.cglet.cgroupfs.watch.Watch;
import io.cglet.cgroupfs.watch.Watcher;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** Tells of every change of the nftables ruleset, as {@code nft monitor} does. Takes CAP_NET_ADMIN. */
public final class RulesetChanges {
    private static final short AF_NETLINK = 16;
    private static final int SOCK_RAW = 3;
    private static final int NETLINK_NETFILTER = 12;
    private static final int NFNLGRP_NFTABLES = 7;
    private static final int ADDRESS_BYTES = 12;

    static {
        Libc.bind(RulesetChanges.class);
    }

    private RulesetChanges() {}

    private static native int socket(int family, int type, int protocol);

    private static native int bind(int fd, byte[] address, int length);

    /** Calls back on the watcher's thread, once for any number of changes. */
    public static Watch watch(Watcher watcher, Runnable changed) throws KernelException {
        String attempt = "listen for changes of nftables";
        int type = SOCK_RAW | Descriptor.CLOSE_ON_EXEC | Descriptor.NON_BLOCKING;
        Descriptor socket = Descriptor.adopt(
                Libc.call(attempt, () -> socket(AF_NETLINK, type, NETLINK_NETFILTER)), "a netlink socket");
        // A sockaddr_nl: the family, padding, a port that the kernel chooses, and the groups.
        byte[] address = ByteBuffer.allocate(ADDRESS_BYTES)
                .order(ByteOrder.nativeOrder())
                .putShort(AF_NETLINK)
                .putShort((short) 0)
                .putInt(0)
                .putInt(1 << (NFNLGRP_NFTABLES - 1))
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
