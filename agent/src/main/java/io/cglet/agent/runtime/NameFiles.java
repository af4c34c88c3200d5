package io.cglet.agent.runtime;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.cglet.agent.base.Modes;
import io.cglet.agent.model.api.Pod;
import java.io.IOException;
import java.io.InputStream;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Writes a pod's /etc/hosts and resolv.conf. Running containers have those mounted, so they are changed in place. */
public final class NameFiles {
    public static final Path HOSTS = Path.of("/etc/hosts");

    private static final String BEGIN = "# The Services. cglet rewrites the lines from here to the next comment.\n";
    private static final String END = "# End of the Services.\n";

    /** A container can make its files as large as it likes. */
    private static final int MAX_BYTES = 4 << 20;

    private NameFiles() {}

    /** Empty without words. No word can begin another line. */
    static String line(String first, List<String> words) {
        return words.isEmpty()
                ? ""
                : Stream.concat(Stream.of(first), words.stream())
                        .map(word -> word.replaceAll("[^!-~]", ""))
                        .collect(Collectors.joining(" ", "", "\n"));
    }

    /** The lines for its {@code hostAliases}. */
    public static String aliases(Pod pod) {
        return pod.spec().dns().hostAliases().stream()
                .map(it -> line(it.ip(), it.hostnames()).replace(' ', '\t'))
                .collect(Collectors.joining());
    }

    /** The lines for the Services that it may look up, if any. */
    public static String services(PodContext context, boolean onMachine) {
        String machine = onMachine ? Run.LOOPBACK : context.node().address();
        String lines = context.pod().spec().usesClusterNames()
                ? context.services().hostsFor(context.pod().key().namespace(), machine)
                : "";
        return lines.isEmpty() ? "" : BEGIN + lines + END;
    }

    /** Replaces the {@link #services} in a file, and keeps what a container has added. */
    public static void putServices(Path hosts, String services) throws IOException {
        String text = read(hosts);
        if (text.length() > MAX_BYTES) {
            throw new IOException("its /etc/hosts is larger than " + (MAX_BYTES >> 20) + " MiB");
        }
        int begin = text.indexOf(BEGIN);
        int end = text.indexOf(END, begin);
        if (begin >= 0) {
            write(hosts, text.substring(0, begin) + services + (end < 0 ? "" : text.substring(end + END.length())));
        } else if (!services.isEmpty()) {
            write(hosts, text + (text.endsWith("\n") ? "" : "\n") + services);
        }
    }

    /** The file is never empty in between, as it would be if it were truncated first. */
    public static void write(Path file, String text) throws IOException {
        boolean isNew = Files.notExists(file);
        if (isNew || !read(file).equals(text)) {
            try (RandomAccessFile out = new RandomAccessFile(file.toFile(), "rw")) {
                out.write(text.getBytes(ISO_8859_1));
                out.setLength(text.length());
            }
        }
        if (isNew) {
            Modes.set(file, 0644);
        }
    }

    private static String read(Path file) throws IOException {
        try (InputStream in = Files.newInputStream(file)) {
            return new String(in.readNBytes(MAX_BYTES + 1), ISO_8859_1);
        }
    }
}
