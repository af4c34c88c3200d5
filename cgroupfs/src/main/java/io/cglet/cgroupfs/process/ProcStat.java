package io.cglet.cgroupfs.process;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.Optional;

/** The fields of /proc/PID/stat that tell which process this is and whether it still runs. */
record ProcStat(char state, int parent, int session, long flags, int threads, long startTicks) {
    private static final long PF_EXITING = 0x4;
    private static final long PF_SIGNALED = 0x400;
    private static final int FIRST_FIELD_AFTER_NAME = 3;

    static Optional<ProcStat> of(int pid) {
        return read(pid, "stat").map(ProcStat::parse);
    }

    /** Empty if the pid is free or now belongs to another process. */
    static Optional<ProcStat> of(ProcessId process) {
        return of(process.pid()).filter(stat -> stat.startTicks == process.startTicks());
    }

    static boolean isAlive(ProcessId process) {
        return of(process).filter(stat -> stat.isAlive()).isPresent();
    }

    /** A file of /proc/PID; empty if there is no such process. A process's name may hold any bytes. */
    static Optional<String> read(int pid, String name) {
        Path folder = Path.of("/proc", Integer.toString(pid));
        try {
            return Optional.of(Files.readString(folder.resolve(name), ISO_8859_1));
        } catch (NoSuchFileException gone) {
            return Optional.empty();
        } catch (IOException e) {
            // A process that is reaped between open and read gives ESRCH. Other errors must not pass for an exit.
            if (Files.exists(folder)) {
                throw new UncheckedIOException("cannot read " + folder.resolve(name), e);
            }
            return Optional.empty();
        }
    }

    static ProcStat parse(String line) {
        // The name is in parentheses and may itself hold spaces and parentheses.
        String[] fields = line.substring(line.lastIndexOf(')') + 2).split(" ", -1);
        return new ProcStat(
                fields[0].charAt(0),
                Integer.parseInt(fields[4 - FIRST_FIELD_AFTER_NAME]),
                Integer.parseInt(fields[6 - FIRST_FIELD_AFTER_NAME]),
                Long.parseLong(fields[9 - FIRST_FIELD_AFTER_NAME]),
                Integer.parseInt(fields[20 - FIRST_FIELD_AFTER_NAME]),
                Long.parseLong(fields[22 - FIRST_FIELD_AFTER_NAME]));
    }

    /** A process whose main thread has returned shows as a zombie while its other threads run on. */
    boolean isAlive() {
        return (state != 'Z' && state != 'X') || threads > 1;
    }

    boolean isTerminating() {
        return (flags & PF_SIGNALED) != 0 || ((flags & PF_EXITING) != 0 && threads <= 1);
    }
}
