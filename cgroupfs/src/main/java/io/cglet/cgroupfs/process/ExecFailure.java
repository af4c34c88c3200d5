package io.cglet.cgroupfs.process;

import io.cglet.cgroupfs.linux.Errno;
import java.io.IOException;

/** A command that was not found, or that the kernel would not execute. */
public final class ExecFailure extends IOException {
    private static final long serialVersionUID = 1L;

    private final Errno errno;

    ExecFailure(String program, Errno errno) {
        super("cannot run '" + program + "': " + errno.meaning() + advice(program, errno));
        this.errno = errno;
    }

    private static String advice(String program, Errno errno) {
        return switch (errno) {
            case ENOENT ->
                program.contains("/") ? "; check its path, and that of its interpreter" : "; check its name and PATH";
            case EACCES -> "; it must be a file that this user may execute";
            default -> "";
        };
    }

    Errno errno() {
        return errno;
    }

    /** That of {@code env} and of shells. */
    public int exitCode() {
        return errno == Errno.ENOENT ? 127 : 126;
    }
}
