package io.cglet.agent.base.net;

/** What Netty reads once, as its first classes are loaded. */
public final class NettySettings {
    private NettySettings() {}

    public static void apply() {
        // Its pools take megabytes, and repay them only at rates that an agent never sees.
        System.setProperty("io.netty.allocator.type", "unpooled");
        System.setProperty("io.grpc.netty.useCustomAllocator", "false");
        // Its own would be read from the network interfaces, with a warning where there is none.
        System.setProperty("io.netty.machineId", "00:00:00:00:00:01");
    }
}
