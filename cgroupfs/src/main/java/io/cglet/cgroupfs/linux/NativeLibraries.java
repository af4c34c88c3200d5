package io.cglet.cgroupfs.linux;

import com.sun.jna.Platform;

/** Settings that JNA and jnr-ffi read once, when their first class loads. */
final class NativeLibraries {
    private NativeLibraries() {}

    static void configure() {
        // Without this JNA runs ldconfig to learn a search path, although every symbol we need is already loaded.
        setDefault("jna.platform.library.path", "");
        // Generated stubs cost several MiB and speed up only calls that are rare here.
        setDefault("jnr.ffi.asm.enabled", "false");
        String unpacked = System.getProperty("cglet.native");
        if (unpacked != null) {
            // Both would otherwise extract themselves to a temporary folder, which may be mounted noexec.
            setDefault("jna.boot.library.path", unpacked + "/com/sun/jna/" + Platform.RESOURCE_PREFIX);
            setDefault("jna.nounpack", "true");
            setDefault("jffi.boot.library.path", unpacked + "/jni");
        }
    }

    private static void setDefault(String property, String value) {
        System.getProperties().putIfAbsent(property, value);
    }
}
