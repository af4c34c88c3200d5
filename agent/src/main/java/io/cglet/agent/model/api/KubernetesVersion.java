package io.cglet.agent.model.api;

/** The release of Kubernetes whose kubelet cglet stands in for: the newest that it is tested against. */
public final class KubernetesVersion {
    public static final int MINOR = 34;

    /** As in the User-Agent of a probe. */
    public static final String SHORT = "1." + MINOR;

    private KubernetesVersion() {}

    /** As a kubelet of that minor release states it, with cglet's own release as build metadata. */
    public static String full(int minor, String release) {
        return "v1." + minor + ".0+cglet." + release;
    }
}
