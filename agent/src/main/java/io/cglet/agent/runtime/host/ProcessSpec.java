package io.cglet.agent.runtime.host;

import io.cglet.agent.runtime.Launch;
import io.cglet.cgroupfs.linux.Identity;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** What every process of one run of a container starts with. */
record ProcessSpec(Credentials credentials, Map<String, String> env, String workingDir) {
    /** Arguments for a shell to {@code exec}, and the variables that it must have. */
    record Handover(List<String> argv, Map<String, String> variables) {}

    static ProcessSpec of(Launch launch, Identity agent) throws IOException {
        Credentials credentials = Credentials.of(launch.pod(), launch.spec(), agent);
        Map<String, String> env = new LinkedHashMap<>();
        env.put("PATH", HostTools.STANDARD_PATH);
        env.put("HOME", credentials.home());
        env.put("HOSTNAME", launch.id().pod().name());
        env.putAll(launch.invocation().env());
        return new ProcessSpec(
                credentials,
                env,
                Path.of("/").resolve(launch.spec().workingDir().orElse("/")).toString());
    }

    /**
     * The chain of programs that turns a shell into the command. The pod's variables and the command's words travel in
     * variables with harmless names, which {@code env -S} puts in place as the last step. So they are on no helper's
     * command line, no shell parses them, and a variable such as LD_PRELOAD cannot act before the change of user.
     */
    Handover handover(List<String> command, HostTools tools) throws IOException {
        checkRunnable(command.get(0));
        List<String> words = new ArrayList<>();
        env.forEach((name, value) -> words.add(name + "=" + value));
        if (command.get(0).contains("=")) {
            // env would take such a name for one more variable.
            words.addAll(List.of(tools.nice().toString(), "-n", "0", "--"));
        }
        words.addAll(command);

        Map<String, String> variables = new HashMap<>(Map.of("PATH", HostTools.SEARCH_PATH));
        StringBuilder template = new StringBuilder("-i --");
        for (int i = 0; i < words.size(); i++) {
            variables.put("W" + i, words.get(i));
            template.append(" \"${W").append(i).append("}\"");
        }
        List<String> argv = new ArrayList<>();
        if (!credentials.setprivOptions().isEmpty()) {
            argv.add(tools.setpriv()
                    .orElseThrow(() -> new IOException("setpriv is missing; install util-linux"))
                    .toString());
            argv.addAll(credentials.setprivOptions());
        }
        argv.addAll(List.of(tools.env().toString(), "-C", workingDir, "-S", template.toString()));
        return new Handover(argv, variables);
    }

    /** The commonest reasons for a failed exec, found here so that they can be told from the program's own exit. */
    private void checkRunnable(String program) throws IOException {
        if (!Files.isDirectory(Path.of(workingDir))) {
            throw new IOException("workingDir " + workingDir + " is not a folder on this machine");
        }
        String searchPath = env.getOrDefault("PATH", "");
        if (HostTools.which(program, searchPath, Path.of(workingDir)).isEmpty()) {
            String hint = program.contains(" ") ? "; write each argument as an item of its own" : "";
            throw new IOException("exec: \"" + program + "\": "
                    + (program.contains("/") ? "no such executable file" : "executable file not found in " + searchPath)
                    + hint);
        }
    }

    @Override
    public String toString() {
        return "ProcessSpec[uid " + credentials.uid() + "]"; // the variables may hold Secrets
    }
}
