package io.cglet.cgroupfs.subtree;

import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.Cgroups;
import io.cglet.cgroupfs.linux.KernelException;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.time.Duration;

/** The cgroup that is delegated to cglet, and the layout below it, which is the same in every delegation mode. */
record DelegatedRoot(Cgroups unconfined, CgroupPath top) {
    Cgroups cgroups() {
        return unconfined.confinedTo(top);
    }

    CgroupPath root() {
        return top.child("pods");
    }

    CgroupPath shims() {
        return top.child("shims");
    }

    /** Unconfined, because the v1 hierarchies that systemd does not manage lack the ancestors too. */
    void layOut() throws KernelException {
        unconfined.create(root());
        unconfined.create(shims());
    }

    /** Kills everything in it and waits until it is empty. */
    void killAll() throws IOException {
        await("the processes in " + top + " to die", () -> unconfined.kill(top));
    }

    /** Removes it, and waits for processes that are still exiting there. */
    void remove() throws IOException {
        await("the last process to leave " + top, () -> unconfined.removeIfVacated(top));
    }

    /** For changes that take a moment and that no event announces on every kernel. */
    static void await(String what, Condition condition) throws IOException {
        Duration timeout = Duration.ofSeconds(30);
        long start = System.nanoTime();
        while (!condition.holds()) {
            if (System.nanoTime() - start > timeout.toNanos()) {
                throw new IOException("timed out after " + timeout.toSeconds() + " s waiting for " + what);
            }
            try {
                Thread.sleep(10);
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
                throw new InterruptedIOException("interrupted while waiting for " + what);
            }
        }
    }

    @FunctionalInterface
    interface Condition {
        boolean holds() throws IOException;
    }
}
