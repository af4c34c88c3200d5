package io.cglet.agent.base;

import java.io.IOException;

/** Warns once of a disk that will not take a record, and again only after it has taken one. For one thread. */
public final class WriteTrouble {

    private final String what;
    private final StateWarnings warnings;
    private boolean failing;

    public WriteTrouble(String what, StateWarnings warnings) {
        this.what = what;
        this.warnings = warnings;
    }

    /** Says whether the write succeeded. */
    public boolean attempt(Io.Task write) {
        try {
            write.run();
            failing = false;
        } catch (IOException e) {
            if (!failing) {
                failing = true;
                warnings.warn("cannot save " + what + ", and will keep trying: " + Failures.describe(e));
            }
        }
        return !failing;
    }
}
