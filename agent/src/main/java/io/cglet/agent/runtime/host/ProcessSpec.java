package io.cglet.agent.runtime.host;

import io.cglet.agent.runtime.Launch;
import io.cglet.cgroupfs.linux.Identity;
import io.cglet.cgroupfs.mounts.RootFolder;
import io.cglet.cgroupfs.process.Executables;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.Map;

/** What every process of one run starts with, but for the variables: those may hold Secrets, and this is stored. */
record ProcessSpec(Credentials credentials, String workingDir) {
    static ProcessSpec of(Launch launch, Identity agent) throws IOException {
        return new ProcessSpec(
                Credentials.of(launch.pod(), launch.spec(), agent),
                Path.of("/").resolve(launch.spec().workingDir().orElse("/")).toString());
    }

    Map<String, String> variables(Launch launch) {
        Map<String, String> env = new LinkedHashMap<>();
        env.put("PATH", HostTools.STANDARD_PATH);
        env.put("HOME", credentials.home());
        env.put("HOSTNAME", launch.id().pod().name());
        env.putAll(launch.invocation().env());
        return env;
    }

    /** The commonest reasons for a failed exec, found here so that they can be told from the program's own exit. */
    void checkRunnable(String program, String searchPath, RootFolder root) throws IOException {
        if (!Files.isDirectory(root.outside(root.realPath(Path.of(workingDir))))) {
            throw new IOException("workingDir " + workingDir + " is not a folder on this machine");
        }
        if (!Executables.exists(program, searchPath, Path.of(workingDir), root)) {
            String hint = program.contains(" ") ? "; write each argument as an item of its own" : "";
            throw new IOException("exec: \"" + program + "\": "
                    + (program.contains("/") ? "no such executable file" : "executable file not found in " + searchPath)
                    + hint);
        }
    }
}
