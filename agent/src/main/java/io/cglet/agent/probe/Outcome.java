package io.cglet.agent.probe;

/** The result of one probe or hook, with what it said. */
public record Outcome(boolean passed, String detail) {
    public static final Outcome PASSED = new Outcome(true, "");

    public static Outcome failed(String detail) {
        return new Outcome(false, detail);
    }
}
