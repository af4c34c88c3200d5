package io.cglet.agent.model.document;

/** Ends the reading of a file. Its message never quotes the input, which may be a secret. */
final class Unreadable extends RuntimeException {
    private static final long serialVersionUID = 1L;

    final int line;
    final String problem;
    final String fix;

    Unreadable(int line, String problem, String fix) {
        super(problem, null, false, false);
        this.line = line;
        this.problem = problem;
        this.fix = fix;
    }
}
