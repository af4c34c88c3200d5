package io.cglet.agent.model.document;

import java.util.List;
import java.util.Optional;

/**
 * Recognises a write that stopped early, as on a full disk or a dropped connection. YAML has no end mark, so what is left
 * is often valid, and only lacks the last fields or objects.
 */
public final class Truncation {
    /** What to do with a file that was taken for cut short and is not. */
    public static final String FIX = "write it again or, if it is whole, add a last line such as \"# end\"";

    /** Writers' buffers and a file system's blocks are multiples of this. */
    private static final int SECTOR_BYTES = 512;

    private static final int PAGE_BYTES = 4096;

    private Truncation() {}

    /**
     * The content must have been read without an error.
     *
     * @param before the last good version, if there is one
     * @param overwritten whether the file is still the inode that held that version. Editors that make a new one do not
     *     leave half of it behind
     */
    public static boolean isLikely(Optional<byte[]> before, byte[] content, boolean overwritten) {
        String text = Documents.decode(content);
        if (text.stripLeading().startsWith("{")) {
            return false; // half of it would be a syntax error
        }
        String old = before.flatMap(Truncation::text).orElse("\n");
        boolean shorter = text.length() < old.length();
        if (shorter && content.length % PAGE_BYTES == 0) {
            return true;
        }
        if (shorter && old.startsWith(text)) {
            String rest = old.substring(text.length());
            boolean atLineEnd = endsLine(text) || rest.startsWith("\n") || rest.startsWith("\r");
            return !rest.isBlank() && (!atLineEnd || (overwritten && !isBetweenObjects(text, rest)));
        }
        boolean inLine = endsLine(old) && !endsLine(text) && !text.endsWith("}") && !text.endsWith("]");
        return inLine && (shorter || content.length % SECTOR_BYTES == 0);
    }

    private static Optional<String> text(byte[] copy) {
        try {
            return Optional.of(Documents.decode(copy));
        } catch (Unreadable damaged) {
            return Optional.empty();
        }
    }

    private static boolean endsLine(String text) {
        return text.endsWith("\n") || text.endsWith("\r");
    }

    /** Which is how the last objects of a file are removed on purpose. */
    private static boolean isBetweenObjects(String text, String rest) {
        List<String> kept = withoutComments(text);
        List<String> lost = withoutComments(rest);
        return lost.isEmpty()
                || lost.get(0).matches("(---|\\.\\.\\.| {0,2}- +(apiVersion|kind):).*")
                || (!kept.isEmpty() && kept.get(kept.size() - 1).startsWith("---"));
    }

    private static List<String> withoutComments(String text) {
        return text.lines()
                .filter(line -> !line.isBlank() && !line.stripLeading().startsWith("#"))
                .toList();
    }
}
