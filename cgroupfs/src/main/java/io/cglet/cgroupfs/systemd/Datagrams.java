package io.cglet.cgroupfs.systemd;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.jna.NativeLong;
import io.cglet.cgroupfs.linux.Descriptor;
import io.cglet.cgroupfs.linux.KernelException;
import io.cglet.cgroupfs.linux.Libc;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** Unix datagram sockets, which the JDK lacks. */
final class Datagrams {
    private static final short AF_UNIX = 1;
    private static final int SOCK_DGRAM = 2;

    static {
        Libc.bind(Datagrams.class);
    }

    private Datagrams() {}

    private static native int socket(int family, int type, int protocol);

    private static native NativeLong sendto(
            int fd, byte[] message, NativeLong length, int flags, byte[] address, int addressLength);

    static void send(String socketName, String text) throws KernelException {
        byte[] address = address(socketName);
        byte[] message = text.getBytes(UTF_8);
        try (Descriptor socket = open()) {
            Libc.call(
                    "notify systemd at " + socketName,
                    () -> sendto(socket.number(), message, new NativeLong(message.length), 0, address, address.length)
                            .longValue());
        }
    }

    static Descriptor open() throws KernelException {
        return Descriptor.adopt(
                Libc.call("create a socket", () -> socket(AF_UNIX, SOCK_DGRAM | Descriptor.CLOSE_ON_EXEC, 0)),
                "a socket");
    }

    /** A {@code sockaddr_un} of exactly the needed length. A leading @ stands for the NUL of an abstract name. */
    static byte[] address(String socketName) {
        byte[] name = (socketName.startsWith("@") ? "\0" + socketName.substring(1) : socketName).getBytes(UTF_8);
        return ByteBuffer.allocate(Short.BYTES + name.length)
                .order(ByteOrder.nativeOrder())
                .putShort(AF_UNIX)
                .put(name)
                .array();
    }
}
