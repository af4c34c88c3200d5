package io.cglet.cgroupfs.mounts;

import io.cglet.cgroupfs.process.Command;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;

/** Formats and mounts with the machine's own tools, which know each file system and its options. Calls block. */
final class Disks {
    private static final Map<String, String> ENVIRONMENT =
            Map.of("PATH", "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin");
    private static final Duration TIMEOUT = Duration.ofMinutes(10);

    /** blkid's exit code for a device on which it finds no file system, partition table or other signature. */
    private static final int NOTHING_FOUND = 2;

    private Disks() {}

    static void formatIfBlank(Path device, String type, Mounter.Progress progress) throws IOException {
        if (!type.matches("[a-z0-9]+")) {
            throw new IOException("\"" + type + "\" is not the name of a file system");
        }
        if (hasSignature(device)) {
            return;
        }
        boolean isBlank = Zeros.fill(device, progress);
        // Someone may have formatted it while it was being read.
        if (hasSignature(device)) {
            return;
        }
        if (!isBlank) {
            // Raw data and some encryption have no signature. A kubelet would format over them.
            throw new IOException(
                    device
                            + " has no file system but is not blank, so cglet does not format it; if its data may go, run mkfs on it");
        }
        // As with a kubelet, no blocks are kept back for root.
        require(
                type.startsWith("ext")
                        ? List.of("mkfs." + type, "-F", "-m0", device.toString())
                        : List.of("mkfs." + type, device.toString()));
    }

    private static boolean hasSignature(Path device) throws IOException {
        Command.Result probe = new Command(List.of("blkid", "-p", device.toString()), ENVIRONMENT).run("", TIMEOUT);
        // It has that code for a device that it cannot read too, and then says so.
        if (probe.code() != 0 && (probe.code() != NOTHING_FOUND || !probe.err().isBlank())) {
            throw new IOException("cannot tell whether " + device + " is blank: "
                    + probe.err().strip());
        }
        return probe.code() == 0;
    }

    static void mount(String source, Path folder, String type, List<String> options) throws IOException {
        require(List.of(
                "mount",
                "-t",
                type,
                "-o",
                options.isEmpty() ? "defaults" : String.join(",", options),
                "--",
                source,
                folder.toString()));
    }

    private static void require(List<String> command) throws IOException {
        Command.Result result = new Command(command, ENVIRONMENT).run("", TIMEOUT);
        if (result.code() != 0) {
            throw new IOException(command.get(0) + " failed: " + result.err().strip());
        }
    }
}
