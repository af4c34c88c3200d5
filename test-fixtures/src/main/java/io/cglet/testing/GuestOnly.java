package io.cglet.testing;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.extension.BeforeAllCallback;
import org.junit.jupiter.api.extension.BeforeEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/** Keeps {@link RealKernel} tests off a developer's own cgroups, however they were started. */
final class GuestOnly implements BeforeAllCallback, BeforeEachCallback {
    /** {@code test-fixtures/guest/node-vm} puts this on the guest's kernel command line. */
    private static final String MARKER = "cglet.guest=1";

    @Override
    public void beforeAll(ExtensionContext context) throws IOException {
        requireGuest(Files.readString(Path.of("/proc/cmdline")));
    }

    @Override
    public void beforeEach(ExtensionContext context) throws IOException {
        beforeAll(context);
    }

    static void requireGuest(String kernelCommandLine) {
        if (!List.of(kernelCommandLine.strip().split(" ", -1)).contains(MARKER)) {
            throw new IllegalStateException("this test writes to real cgroups: run it with test-fixtures/guest/test");
        }
    }
}
