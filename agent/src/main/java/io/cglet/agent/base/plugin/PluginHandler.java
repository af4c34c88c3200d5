package io.cglet.agent.base.plugin;

import java.util.concurrent.CompletableFuture;

/** Takes the plugins of one type. The calls about one socket come one after another, on any thread, and must not block. */
public interface PluginHandler {
    /** An {@link IOException} as the result refuses the plugin, which is told its message. It is offered again later. */
    CompletableFuture<Void> register(Plugin plugin);

    /** Its socket has gone, or been replaced. Another socket may have registered the same name meanwhile. */
    void deregister(Plugin plugin);
}
