package io.cglet.agent.runtime.host;

import io.cglet.cgroupfs.mounts.RootFolder;
import io.cglet.cgroupfs.process.MountNamespace;
import io.cglet.cgroupfs.process.OsStrings;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * The chain of programs that turns a shell into a container's command. The pod's variables and the command's words
 * travel in variables with harmless names, which the last program puts in place. So they are on no helper's command
 * line, no shell parses them, and a variable such as LD_PRELOAD cannot act before the change of user.
 *
 * @param argv for a shell to {@code exec}
 * @param variables that shell's whole environment
 */
record Handover(List<String> argv, Map<String, String> variables) {
    private static final String ASSIGNMENT = "W";
    private static final String ARGUMENT = "A";

    /** Names that a shell can export, less those whose values it sets itself. */
    private static final Pattern SHELL_NAME = Pattern.compile("(?!(OPTIND|LINENO|FUNCNAME|_)$)[A-Za-z_]\\w*");

    /**
     * @param namespace the one to run in, whose descriptors the shell must be given
     * @param helpers variables for the shell, which the command does not get
     */
    static Handover of(
            HostTools tools,
            ProcessSpec process,
            Optional<MountNamespace> namespace,
            Map<String, String> env,
            List<String> command,
            Map<String, String> helpers)
            throws IOException {
        process.checkRunnable(
                command.get(0),
                env.getOrDefault("PATH", ""),
                namespace.map(MountNamespace::files).orElse(RootFolder.OWN));
        List<String> argv = new ArrayList<>();
        if (namespace.isPresent()) {
            argv.addAll(namespace.get().enter(tools.require("nsenter", "util-linux"), tools.sh()));
        }
        argv.addAll(Privileges.words(tools, process.credentials()));
        Map<String, String> variables = carry(process.workingDir(), env, command);
        variables.putAll(helpers);
        variables.put("PATH", tools.searchPath());

        // env would take a program whose name has a = for one more variable.
        List<String> envProgram = command.get(0).contains("=") ? List.of() : envProgram(tools);
        if (envProgram.isEmpty()) {
            for (String name : env.keySet()) {
                if (!SHELL_NAME.matcher(name).matches()) {
                    throw new MissingToolException("env " + name + ": a shell cannot set a variable of this name, and "
                            + (command.get(0).contains("=")
                                    ? "the program env cannot start a command whose name has a ="
                                    : "this machine's env has no working -S; install GNU coreutils 8.30 or later"));
                }
            }
            argv.addAll(throughShell(tools.sh(), env.size(), command.size(), variables));
        } else {
            argv.addAll(throughEnv(envProgram.get(0), env.size(), command.size()));
        }
        return new Handover(argv, variables);
    }

    /** A container's variables, out of the environment of its shim. Older shims have the command's words after them. */
    static Map<String, String> variablesIn(Map<String, String> shimEnv) {
        Map<String, String> env = new LinkedHashMap<>();
        String word = shimEnv.getOrDefault(ASSIGNMENT + 0, "");
        for (int next = 1; word.contains("="); word = shimEnv.getOrDefault(ASSIGNMENT + next++, "")) {
            env.put(word.substring(0, word.indexOf('=')), word.substring(word.indexOf('=') + 1));
        }
        return env;
    }

    private static Map<String, String> carry(String workingDir, Map<String, String> env, List<String> command) {
        Map<String, String> variables = new HashMap<>();
        env.forEach((name, value) -> variables.put(ASSIGNMENT + variables.size(), name + "=" + value));
        for (int i = 0; i < command.size(); i++) {
            variables.put(ARGUMENT + i, command.get(i));
        }
        variables.put("DIR", workingDir);
        return variables;
    }

    /** Gives the command exactly its variables, whatever their names. Some versions know -S only as the first option. */
    private static List<String> throughEnv(String env, int assignments, int arguments) {
        return List.of(
                env,
                "-S",
                "-i -C \"${DIR}\" --" + references(ASSIGNMENT, assignments) + references(ARGUMENT, arguments));
    }

    private static List<String> throughShell(String sh, int assignments, int arguments, Map<String, String> variables) {
        return List.of(
                sh,
                "-ec",
                "cd -P \"$DIR\"; set --" + references(ASSIGNMENT, assignments) + references(ARGUMENT, arguments)
                        + "; unset PWD OLDPWD SHLVL " + String.join(" ", variables.keySet())
                        + "; export" + references("", 1, assignments + 1)
                        + "; shift " + assignments + "; exec \"$@\"",
                "cglet-exec");
    }

    private static String references(String prefix, int count) {
        return references(prefix, 0, count);
    }

    private static String references(String prefix, int from, int to) {
        return IntStream.range(from, to)
                .mapToObj(i -> " \"${" + prefix + i + "}\"")
                .collect(Collectors.joining());
    }

    /** The path of env, or nothing if it lacks the options, changes a byte, forks, or leaves a signal ignored. */
    static List<String> envProgram(HostTools tools) throws IOException {
        String sh = tools.sh();
        return tools.remembered("env", List.of("env"), () -> {
            byte[] bytes = new byte[255];
            for (int i = 0; i < bytes.length; i++) {
                bytes[i] = (byte) (i + 1);
            }
            String value = OsStrings.decode(bytes);
            String report = "printf '%s|' \"$PPID\" \"$PWD\" \"$V\" \"$DIR\" \"$@\"; kill -s PIPE $$; echo ignored";
            List<String> command = List.of(sh, "-c", report, "sh", "", value);
            String expected =
                    String.join("|", Long.toString(ProcessHandle.current().pid()), "/proc", value, "", "", value, "");
            List<String> env = tools.find("env").stream().toList();
            return !env.isEmpty()
                            && HostTools.run(
                                            throughEnv(env.get(0), 1, command.size()),
                                            carry("/proc", Map.of("V", value), command),
                                            "")
                                    .out()
                                    .equals(expected)
                    ? env
                    : List.of();
        });
    }

    @Override
    public String toString() {
        return "Handover" + argv; // the variables may hold Secrets
    }
}
