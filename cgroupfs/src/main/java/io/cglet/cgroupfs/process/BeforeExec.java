package io.cglet.cgroupfs.process;

import java.io.IOException;

/** What is done to a new process before its first instruction. If it fails, the program does not run. */
@FunctionalInterface
public interface BeforeExec {
    void prepare(int pid) throws IOException;
}
