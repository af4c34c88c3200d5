package io.cglet.agent.runtime;

import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.Pod;
import java.io.IOException;
import java.util.Map;

/** The service accounts of a cluster's pods, for credential providers that take a token. Blocks. */
public interface ServiceAccounts {
    record Account(NamespacedName name, String uid, Map<String, String> annotations) {}

    Account accountOf(Pod pod) throws IOException;

    /** A new one, which is bound to the pod. */
    String tokenFor(Pod pod, String audience) throws IOException;
}
