package io.cglet.agent.base.plugin;

import java.io.IOException;

/** For a test that stands in for a plugin's connection. */
public final class CallFailures {
    private CallFailures() {}

    public static IOException of(String code) {
        return new PluginClient.CallFailure(code, "failed (" + code + ")");
    }
}
