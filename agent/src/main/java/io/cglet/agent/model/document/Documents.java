package io.cglet.agent.model.document;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.Reader;
import java.io.StringWriter;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import org.yaml.snakeyaml.reader.UnicodeReader;

/** Reads the YAML or JSON documents of one file, within fixed limits. */
public final class Documents {
    /** The largest file. */
    public static final int MAX_BYTES = 8 << 20;

    static final String MAX_SIZE = (MAX_BYTES >> 20) + " MiB";
    static final int MAX_DEPTH = 100;
    static final int MAX_NODES = 500_000;

    private Documents() {}

    /**
     * Hands each document that is not empty to {@code reader}, one at a time.
     *
     * @return what is wrong with the file and what the reader reported on its fields, in order of line
     */
    public static List<Problem> read(String file, byte[] content, Consumer<Field> reader) {
        Report report = new Report(file);
        TreeBuilder tree = new TreeBuilder(report, document -> {
            if (document.type() != Node.Type.NULL) {
                reader.accept(Field.root(document, report));
            }
        });
        try {
            parse(decode(content), tree, report);
        } catch (Unreadable e) {
            report.fatal(e);
        }
        return report.problems();
    }

    /** Reads a file or pipe, but no further than it takes {@link #read} to see that it is too large. */
    public static byte[] load(Path file) throws IOException {
        try (InputStream in = Files.newInputStream(file)) {
            return load(in);
        }
    }

    /** As {@link #load(Path)}; leaves the stream open. */
    public static byte[] load(InputStream in) throws IOException {
        // Not readNBytes: on a file's stream it seeks, which a pipe refuses.
        ByteArrayOutputStream content = new ByteArrayOutputStream();
        byte[] buffer = new byte[8192];
        for (int count = in.read(buffer); count >= 0; count = in.read(buffer)) {
            content.write(buffer, 0, count);
            if (content.size() > MAX_BYTES) {
                break;
            }
        }
        return content.toByteArray();
    }

    /** Says why a file or folder could not be read. */
    public static Problem unreadable(String file, IOException cause) {
        if (cause instanceof NoSuchFileException) {
            return Problem.inFile(file, "no such file or folder", "");
        }
        if (cause instanceof AccessDeniedException) {
            return Problem.inFile(file, "permission denied", "let this user read it");
        }
        return Problem.inFile(
                file,
                "cannot be read: "
                        + (cause instanceof FileSystemException system ? system.getReason() : cause.getMessage()),
                "");
    }

    static String decode(byte[] content) {
        if (content.length > MAX_BYTES) {
            throw new Unreadable(0, "the file is larger than the limit of " + MAX_SIZE, "split it");
        }
        StringWriter text = new StringWriter(content.length);
        try (Reader reader = new UnicodeReader(new ByteArrayInputStream(content))) {
            reader.transferTo(text);
        } catch (IOException e) {
            throw new Unreadable(0, "the file is not UTF-8 text", "save it as UTF-8");
        }
        // Files joined with cat keep their byte order marks.
        return text.toString().replace("\n\uFEFF", "\n");
    }

    /** As in kubectl, a file that opens with a brace is JSON if it can be, and otherwise YAML in flow style. */
    private static void parse(String text, TreeBuilder tree, Report report) {
        if (text.stripLeading().startsWith("// ") || text.stripLeading().startsWith("/*")) {
            throw new Unreadable(1, "neither JSON nor YAML has comments of this form", "remove it, or begin it with #");
        }
        if (!text.stripLeading().startsWith("{")) {
            YamlSyntax.parse(text, tree, report);
            return;
        }
        Optional<Unreadable> notJson = JsonSyntax.firstError(text);
        if (notJson.isEmpty()) {
            JsonSyntax.parse(text, tree);
            return;
        }
        try {
            YamlSyntax.parse(text, tree, report);
        } catch (Unreadable notYaml) {
            boolean meantAsJson =
                    Pattern.compile("\\s*\\{\\s*[\"/]").matcher(text).lookingAt();
            throw meantAsJson && notYaml.problem.startsWith("invalid YAML") ? notJson.get() : notYaml;
        }
    }
}
