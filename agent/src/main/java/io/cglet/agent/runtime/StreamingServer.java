package io.cglet.agent.runtime;

import io.cglet.agent.policy.lifecycle.RuntimeIds;
import java.io.IOException;
import java.net.URI;
import java.util.List;

/** Says where a runtime's streaming server waits for one client. Blocks. */
public interface StreamingServer {
    URI streamUrl(RuntimeIds container, StreamRequest request) throws IOException;

    URI forwardUrl(String podUid, List<Integer> ports) throws IOException;
}
