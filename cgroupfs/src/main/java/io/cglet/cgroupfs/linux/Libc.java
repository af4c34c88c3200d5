package io.cglet.cgroupfs.linux;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.jna.Function;
import com.sun.jna.Native;
import com.sun.jna.NativeLibrary;
import java.nio.file.Path;
import java.util.Optional;
import java.util.function.LongSupplier;
import jnr.posix.POSIX;
import jnr.posix.POSIXFactory;

/** The way into the C library. Native code is loaded when this class is first used, and not before. */
public final class Libc {
    static {
        NativeLibraries.configure();
        bind(Libc.class);
    }

    private Libc() {}

    private static native int mkdir(byte[] path, int mode);

    private static native int rmdir(byte[] path);

    public static void mkdir(Path directory) throws KernelException {
        byte[] path = cString(directory.toString());
        call("create " + directory, () -> mkdir(path, 0755));
    }

    public static void rmdir(Path directory) throws KernelException {
        byte[] path = cString(directory.toString());
        call("remove " + directory, () -> rmdir(path));
    }

    /** Maps the {@code native} methods of a class to the C functions of the same names. */
    public static void bind(Class<?> owner) {
        Native.register(owner, NativeLibrary.getProcess());
    }

    /** A function that only some C libraries have. */
    public static Optional<Function> extension(String name) {
        try {
            return Optional.of(NativeLibrary.getProcess().getFunction(name));
        } catch (UnsatisfiedLinkError absent) {
            return Optional.empty();
        }
    }

    /**
     * Runs a bound function that returns -1 and sets errno on failure, again if a signal interrupts it.
     *
     * @param attempt a verb phrase for the error message
     */
    public static int call(String attempt, LongSupplier function) throws KernelException {
        while (true) {
            long result = function.getAsLong();
            if (result >= 0) {
                return Math.toIntExact(result);
            }
            int error = Native.getLastError();
            if (Errno.of(error) != Errno.EINTR) {
                throw new KernelException(error, attempt);
            }
        }
    }

    /** UTF-8 with a closing NUL, whatever the locale. */
    public static byte[] cString(String text) throws KernelException {
        if (text.indexOf('\0') >= 0) {
            throw new KernelException(Errno.EINVAL, "pass text with a NUL character to the kernel");
        }
        return (text + '\0').getBytes(UTF_8);
    }

    /** jnr-posix, which is loaded apart because that is slow, and few runs need it. */
    public static POSIX posix() {
        return Posix.INSTANCE;
    }

    private static final class Posix {
        static final POSIX INSTANCE = POSIXFactory.getNativePOSIX();
    }
}
