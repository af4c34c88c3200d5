package io.cglet.cli.client;

import java.util.concurrent.Callable;
import picocli.CommandLine.Command;

/** A command of cglet. It returns its exit status, or throws a {@code Refusal} to end with an error message. */
@Command(footerHeading = "%nExamples:%n")
public abstract class Subcommand implements Callable<Integer> {
    public static final int FAILED = 1;
    public static final int BAD_INPUT = 2;

    protected final Session session;

    protected Subcommand(Session session) {
        this.session = session;
    }

    /** Whether, with the options that it was given, it only prints a view that is small enough for an agent to hold. */
    public boolean printsTextOnce() {
        return false;
    }
}
