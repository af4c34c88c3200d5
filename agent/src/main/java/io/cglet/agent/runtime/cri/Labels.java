package io.cglet.agent.runtime.cri;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.cglet.agent.base.Io;
import io.cglet.agent.base.StateDir;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.runtime.PodContext;
import java.util.Map;
import java.util.UUID;

/** The labels by which tools such as crictl know a pod, and the one by which cglet knows its own. */
final class Labels {
    static final String OWNER = "io.cglet.agent";
    static final String POD_UID = "io.kubernetes.pod.uid";
    static final String CONTAINER = "io.kubernetes.container.name";

    private Labels() {}

    /** The same for every agent of one state folder. */
    static String owner(StateDir stateDir) {
        return UUID.nameUUIDFromBytes(
                        Io.get(() -> stateDir.path().toRealPath()).toString().getBytes(UTF_8))
                .toString();
    }

    static Map<String, String> of(PodContext context, StateDir stateDir) {
        NamespacedName key = context.pod().key();
        return Map.of(
                OWNER,
                owner(stateDir),
                POD_UID,
                context.uid(),
                "io.kubernetes.pod.name",
                key.name(),
                "io.kubernetes.pod.namespace",
                key.namespace());
    }
}
