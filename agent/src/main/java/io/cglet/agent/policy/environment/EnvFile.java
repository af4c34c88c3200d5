package io.cglet.agent.policy.environment;

import java.util.Iterator;
import java.util.Optional;

/**
 * The file that a {@code fileKeyRef} reads: lines of {@code NAME='value'}, the subset of the shell's syntax that the
 * kubelet takes. No error quotes the file, which may hold passwords.
 */
public final class EnvFile {
    private final Iterator<String> lines;
    private int number;

    private EnvFile(String text) {
        this.lines = text.lines().iterator();
    }

    /** The first value of the key. As with the kubelet, what follows that is not checked. */
    public static Optional<String> valueOf(String text, String key) throws UnresolvedException {
        return new EnvFile(text).find(key);
    }

    private Optional<String> find(String key) throws UnresolvedException {
        while (lines.hasNext()) {
            String line = next().stripLeading();
            if (isBlankOrComment(line)) {
                continue;
            }
            int equals = line.indexOf('=');
            if (equals <= 0 || Character.isWhitespace(line.charAt(equals - 1))) {
                throw malformed("must start with a name and =, with no space between them");
            }
            String value = value(line.substring(equals + 1));
            if (line.substring(0, equals).equals(key)) {
                return Optional.of(value);
            }
        }
        return Optional.empty();
    }

    private String value(String start) throws UnresolvedException {
        if (!start.isEmpty() && Character.isWhitespace(start.charAt(0)) && isBlankOrComment(start)) {
            return "";
        }
        if (!start.startsWith("'")) {
            throw malformed("must have its value in single quotes, right after the =");
        }
        StringBuilder value = new StringBuilder();
        String rest = start.substring(1);
        while (rest.indexOf('\'') < 0) {
            if (!lines.hasNext()) {
                throw malformed("ends the file inside a quote");
            }
            value.append(rest).append('\n');
            rest = next();
        }
        int closing = rest.indexOf('\'');
        if (!isBlankOrComment(rest.substring(closing + 1))) {
            throw malformed("has text after the closing quote");
        }
        return value.append(rest, 0, closing).toString();
    }

    private String next() {
        number++;
        return lines.next();
    }

    private static boolean isBlankOrComment(String text) {
        return text.isBlank() || text.stripLeading().startsWith("#");
    }

    private UnresolvedException malformed(String why) {
        return new UnresolvedException("line " + number + " " + why);
    }
}
