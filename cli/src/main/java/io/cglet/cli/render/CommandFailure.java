package io.cglet.cli.render;

/** Ends a command with a message and an exit status, and no stack trace. */
public final class CommandFailure extends Exception {
    public static final int FAILED = 1;
    public static final int BAD_INPUT = 2;

    private static final long serialVersionUID = 1L;

    private final int exitStatus;

    private CommandFailure(int exitStatus, String message) {
        super(message);
        this.exitStatus = exitStatus;
    }

    public static CommandFailure failed(String message) {
        return new CommandFailure(FAILED, message);
    }

    public static CommandFailure badInput(String message) {
        return new CommandFailure(BAD_INPUT, message);
    }

    public int exitStatus() {
        return exitStatus;
    }
}
