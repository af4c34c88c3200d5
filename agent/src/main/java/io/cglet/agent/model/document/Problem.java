package io.cglet.agent.model.document;

import java.util.List;
import java.util.stream.Collectors;

/**
 * Something wrong or doubtful in an input file.
 *
 * @param line counted from 1, or 0 when the problem is with the file as a whole
 * @param field a path such as {@code spec.containers[0].name}, or empty
 * @param fix what to do about it, or empty when the message says it all
 */
public record Problem(Severity severity, String file, int line, String field, String message, String fix) {
    /** An error makes the file unusable; a warning does not. */
    public enum Severity {
        ERROR,
        WARNING
    }

    /** An error with a file as a whole. */
    public static Problem inFile(String file, String message, String fix) {
        return new Problem(Severity.ERROR, file, 0, "", message, fix);
    }

    public boolean isError() {
        return severity == Severity.ERROR;
    }

    /** One line, {@code file:line: field: message; fix}, in which control characters are spelt out. */
    @Override
    public String toString() {
        String text = file + (line > 0 ? ":" + line : "") + ": " + (field.isEmpty() ? "" : field + ": ") + message
                + (fix.isEmpty() ? "" : "; " + fix);
        StringBuilder safe = new StringBuilder();
        for (int point : text.codePoints().toArray()) {
            switch (Character.getType(point)) {
                case Character.CONTROL, Character.FORMAT, Character.LINE_SEPARATOR, Character.PARAGRAPH_SEPARATOR ->
                    safe.append(point == '\n' ? "\\n" : String.format("\\u%04x", point));
                default -> safe.appendCodePoint(point);
            }
        }
        return safe.toString();
    }

    /** The errors among some problems, a line each; empty if there are none. */
    public static String errors(List<Problem> problems) {
        return problems.stream().filter(Problem::isError).map(Problem::toString).collect(Collectors.joining("\n"));
    }
}
