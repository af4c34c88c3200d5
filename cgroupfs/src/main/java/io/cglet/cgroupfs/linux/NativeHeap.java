package io.cglet.cgroupfs.linux;

import com.sun.jna.NativeLong;

/** The C library's heap, which the JVM's compiler and class loading leave full of holes. */
public final class NativeHeap {
    private NativeHeap() {}

    /** Gives free pages back to the kernel. Does nothing under musl, which has no such call. */
    public static void trim() {
        Libc.extension("malloc_trim").ifPresent(trim -> trim.invokeVoid(new Object[] {new NativeLong(0)}));
    }
}
