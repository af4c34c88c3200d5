package io.cglet.agent.model.document;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/** Collects the problems of one file. */
final class Report {
    private static final int MAX_PROBLEMS = 200;
    private static final int MAX_TEXT_LENGTH = 400;

    private final String file;
    private final Set<Problem> problems = new LinkedHashSet<>();
    private int errors;
    private int warnings;

    Report(String file) {
        this.file = file;
    }

    void error(int line, String field, String message, String fix) {
        if (++errors > MAX_PROBLEMS) {
            throw new Unreadable(line, "stopped after " + MAX_PROBLEMS + " errors", "");
        }
        add(Problem.Severity.ERROR, line, field, message, fix);
    }

    void warn(int line, String field, String message, String fix) {
        if (++warnings <= MAX_PROBLEMS) {
            add(Problem.Severity.WARNING, line, field, message, fix);
        } else if (warnings == MAX_PROBLEMS + 1) {
            add(Problem.Severity.WARNING, line, "", "warnings after the first " + MAX_PROBLEMS + " are not shown", "");
        }
    }

    void fatal(Unreadable cause) {
        add(Problem.Severity.ERROR, cause.line, "", cause.problem, cause.fix);
    }

    int errors() {
        return errors;
    }

    List<Problem> problems() {
        List<Problem> sorted = new ArrayList<>(problems);
        sorted.sort(Comparator.comparingInt(Problem::line));
        return List.copyOf(sorted);
    }

    private void add(Problem.Severity severity, int line, String field, String message, String fix) {
        problems.add(new Problem(severity, file, line, shortened(field), shortened(message), shortened(fix)));
    }

    private static String shortened(String text) {
        int half = MAX_TEXT_LENGTH / 2;
        return text.length() <= MAX_TEXT_LENGTH
                ? text
                : text.substring(0, half) + "..." + text.substring(text.length() - half);
    }
}
