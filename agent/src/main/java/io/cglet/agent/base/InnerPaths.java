package io.cglet.agent.base;

/** Paths from a manifest that are to be taken below some folder. */
public final class InnerPaths {
    private InnerPaths() {}

    /** By its text alone: where links lead is not looked at. */
    public static boolean staysWithin(String path) {
        return !path.startsWith("/") && path.indexOf('\0') < 0 && !("/" + path + "/").contains("/../");
    }
}
