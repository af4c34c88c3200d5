package io.cglet.cgroupfs.subtree;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.File;
import java.io.IOException;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.HexFormat;

/** What one state folder's units and cgroups are called, so that each agent finds its own and no other's. */
record SubtreeName(String stem) {
    private static final String PLAIN = "cglet";
    private static final String DEFAULT_STATE_DIR = "/var/lib/cglet";
    private static final int HASH_BYTES = 6;

    static SubtreeName of(Path stateDir) throws IOException {
        String folder = stateDir.toFile().getCanonicalPath();
        if (folder.equals(new File(DEFAULT_STATE_DIR).getCanonicalPath())) {
            return new SubtreeName(PLAIN);
        }
        try {
            byte[] hash = MessageDigest.getInstance("SHA-256").digest(folder.getBytes(UTF_8));
            // With a dash, systemd would nest the slice in cglet.slice, under another agent's weight.
            return new SubtreeName(PLAIN + "_" + HexFormat.of().formatHex(hash, 0, HASH_BYTES));
        } catch (NoSuchAlgorithmException e) {
            throw new AssertionError("every JVM has SHA-256", e);
        }
    }

    static boolean isStem(String name) {
        return name.equals(PLAIN) || name.startsWith(PLAIN + "_");
    }

    String slice() {
        return stem + ".slice";
    }

    String scope() {
        return stem + "-pods.scope";
    }
}
