package io.cglet.agent.base;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.OptionalLong;

/** Permissions as numbers, whatever the agent's umask. */
public final class Modes {
    public static final int SETGID = 02000;

    private Modes() {}

    public static void set(Path path, int mode) throws IOException {
        Files.setAttribute(path, "unix:mode", mode);
    }

    public static void set(Path path, int mode, OptionalLong group) throws IOException {
        if (group.isPresent()) {
            Files.setAttribute(path, "unix:gid", (int) group.getAsLong());
        }
        set(path, mode);
    }

    public static int of(Path path) throws IOException {
        return (Integer) Files.getAttribute(path, "unix:mode");
    }
}
