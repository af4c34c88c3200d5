package io.cglet.agent.pods;

/** The result of one probe or hook, with what it said. */
public record Outcome(Result result, String detail) {
    public static final Outcome PASSED = new Outcome(Result.PASSED, "");

    public enum Result {
        PASSED,
        /** Passed, in a way that its author may not have meant. */
        WARNING,
        FAILED,
        /** It could not be run, and so says nothing of the container. */
        ERRORED
    }

    public static Outcome warning(String detail) {
        return new Outcome(Result.WARNING, detail);
    }

    public static Outcome failed(String detail) {
        return new Outcome(Result.FAILED, detail);
    }

    public static Outcome errored(String detail) {
        return new Outcome(Result.ERRORED, detail);
    }

    public boolean passed() {
        return result == Result.PASSED || result == Result.WARNING;
    }
}
