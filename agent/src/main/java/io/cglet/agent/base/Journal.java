package io.cglet.agent.base;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JacksonException;
import java.io.BufferedReader;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.util.HexFormat;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.zip.CRC32;

/**
 * One versioned format of files that grow at the end. A line is the CRC-32 of its JSON, a space and the JSON, and the
 * first holds the version. A line that is torn or damaged costs only itself, so a file can be read while it is written.
 */
public record Journal<T>(Class<T> type, int version) {
    private static final int CHECKSUM_DIGITS = 8;

    private record Header(int version) {}

    /** Creates the file if need be, and returns its new size. {@link StoredFiles#flush} puts it on the disk. */
    public long append(Path file, List<T> entries) throws IOException {
        try (FileChannel channel = FileChannel.open(
                file,
                Set.of(
                        StandardOpenOption.CREATE,
                        StandardOpenOption.READ,
                        StandardOpenOption.WRITE,
                        LinkOption.NOFOLLOW_LINKS),
                StoredFiles.OWNER_ONLY)) {
            ByteArrayOutputStream text = new ByteArrayOutputStream();
            long size = channel.size();
            if (size == 0) {
                text.write(line(new Header(version)));
            } else if (isTorn(channel)) {
                text.write('\n');
            }
            for (T entry : entries) {
                text.write(line(entry));
            }
            ByteBuffer bytes = ByteBuffer.wrap(text.toByteArray());
            while (bytes.hasRemaining()) {
                size += channel.write(bytes, size);
            }
            return size;
        }
    }

    private static boolean isTorn(FileChannel channel) throws IOException {
        ByteBuffer last = ByteBuffer.allocate(1);
        channel.read(last, channel.size() - 1);
        return last.get(0) != '\n';
    }

    /** Puts these entries in place of all that the file holds, or fails and leaves it as it was. Returns the size. */
    public long replace(Path file, List<T> entries) throws IOException {
        Path draft = file.resolveSibling(file.getFileName() + ".new");
        try {
            Files.deleteIfExists(draft);
            long size = append(draft, entries);
            StoredFiles.flush(draft);
            Files.move(draft, file, StandardCopyOption.ATOMIC_MOVE);
            return size;
        } finally {
            Files.deleteIfExists(draft);
        }
    }

    /** Hands over the sound entries in order, and returns how many lines were not sound. A missing file has neither. */
    public int read(Path file, Consumer<T> entries) throws IOException {
        int damaged = 0;
        // Latin-1 keeps every byte as it is, whatever the damage.
        try (BufferedReader lines = Files.newBufferedReader(file, StandardCharsets.ISO_8859_1)) {
            boolean first = true;
            for (String line = lines.readLine(); line != null; line = lines.readLine()) {
                if (!take(file, line, first, entries)) {
                    damaged++;
                }
                first = false;
            }
        } catch (NoSuchFileException e) {
            return 0;
        }
        return damaged;
    }

    private boolean take(Path file, String line, boolean first, Consumer<T> entries) throws IOException {
        if (line.length() <= CHECKSUM_DIGITS) {
            return false;
        }
        byte[] json = line.substring(CHECKSUM_DIGITS + 1).getBytes(StandardCharsets.ISO_8859_1);
        if (!line.startsWith(checksum(json))) {
            return false;
        }
        try {
            if (first) {
                StoredFiles.refuseNewer(
                        file, StoredFiles.MAPPER.readValue(json, Header.class).version(), version);
            } else {
                entries.accept(StoredFiles.MAPPER.readValue(json, type));
            }
            return true;
        } catch (JacksonException e) {
            return false;
        }
    }

    private static byte[] line(Object value) throws IOException {
        byte[] json = StoredFiles.MAPPER.writeValueAsBytes(value);
        return ByteBuffer.allocate(CHECKSUM_DIGITS + json.length + 2)
                .put((checksum(json) + " ").getBytes(UTF_8))
                .put(json)
                .put((byte) '\n')
                .array();
    }

    private static String checksum(byte[] json) {
        CRC32 crc = new CRC32();
        crc.update(json);
        return HexFormat.of().toHexDigits((int) crc.getValue());
    }
}
