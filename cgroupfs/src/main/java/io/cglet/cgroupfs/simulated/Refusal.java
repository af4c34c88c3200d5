package io.cglet.cgroupfs.simulated;

import io.cglet.cgroupfs.linux.Errno;

/** Unwinds a simulated call that the kernel would refuse. */
final class Refusal extends RuntimeException {
    private static final long serialVersionUID = 1L;

    private final Errno errno;

    Refusal(Errno errno) {
        super(errno.name(), null, false, false);
        this.errno = errno;
    }

    static void unless(boolean allowed, Errno errno) {
        if (!allowed) {
            throw new Refusal(errno);
        }
    }

    Errno errno() {
        return errno;
    }
}
