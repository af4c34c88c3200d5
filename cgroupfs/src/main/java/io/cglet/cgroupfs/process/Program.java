package io.cglet.cgroupfs.process;

import com.sun.jna.Native;
import io.cglet.cgroupfs.linux.Errno;
import io.cglet.cgroupfs.linux.Libc;
import java.util.ArrayList;
import java.util.List;

/**
 * A command, and the file that {@code execvp} would run for it. Unlike {@link Executables} it takes names that are not
 * UTF-8, as {@link OsStrings} holds them.
 */
public final class Program {
    /** What the C library searches when there is no PATH. */
    private static final String DEFAULT_PATH = "/bin:/usr/bin";

    private static final int F_OK = 0;
    private static final int X_OK = 1;

    static {
        Libc.bind(Program.class);
    }

    private final String file;
    private final List<String> argv;

    private Program(String file, List<String> argv) {
        this.file = file;
        this.argv = List.copyOf(argv);
    }

    private static native int access(byte[] path, int mode);

    public static Program find(List<String> argv, Caller caller) throws ExecFailure {
        String name = argv.get(0);
        if (name.isEmpty() || name.contains("/")) {
            return new Program(name, argv);
        }
        Errno outcome = Errno.ENOENT;
        for (String folder : caller.variable("PATH").orElse(DEFAULT_PATH).split(":", -1)) {
            String file = folder.isEmpty() ? name : folder + "/" + name;
            boolean isFolder = allows(file + "/", F_OK);
            if (!isFolder && allows(file, X_OK)) {
                return new Program(file, argv);
            }
            if (isFolder || Errno.of(Native.getLastError()) == Errno.EACCES) {
                outcome = Errno.EACCES;
            }
        }
        throw new ExecFailure(name, outcome);
    }

    private static boolean allows(String path, int mode) {
        return access(OsStrings.encode(path + '\0'), mode) == 0;
    }

    String file() {
        return file;
    }

    List<String> argv() {
        return argv;
    }

    /** How {@code execvp} runs a file whose format the kernel does not know. */
    Program asShellScript() {
        List<String> words = new ArrayList<>(List.of("/bin/sh", file));
        words.addAll(argv.subList(1, argv.size()));
        return new Program("/bin/sh", words);
    }
}
