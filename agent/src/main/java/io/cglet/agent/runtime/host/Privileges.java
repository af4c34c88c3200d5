package io.cglet.agent.runtime.host;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Chooses the programs that give a process its {@link Credentials}, by trying them. */
final class Privileges {
    /** The field that asks for each of setpriv's options, other than those for the user and groups. */
    private static final Map<String, String> FIELDS = Map.of(
            "--inh-caps", "capabilities.drop",
            "--bounding-set", "capabilities.drop",
            "--no-new-privs", "allowPrivilegeEscalation");

    private final HostTools tools;
    private String error = "";

    private Privileges(HostTools tools) {
        this.tools = tools;
    }

    /** The words to put before a command. */
    static List<String> words(HostTools tools, Credentials credentials) throws IOException {
        return credentials.setprivOptions().isEmpty()
                ? List.of()
                : tools.remembered(
                        credentials, List.of("setpriv", "nsenter"), () -> new Privileges(tools).choose(credentials));
    }

    private List<String> choose(Credentials credentials) throws IOException {
        Optional<List<String>> whole = attempt("setpriv", credentials.setprivOptions());
        if (whole.isPresent()) {
            return whole.get();
        }
        // BusyBox's setpriv cannot change the user, but its nsenter can, if that is to have no further group.
        String setprivError = error;
        List<String> words = new ArrayList<>();
        for (String option : credentials.setprivOptions()) {
            String field = FIELDS.get(option.split("=", -1)[0]);
            if (field != null) {
                words.addAll(attempt("setpriv", List.of(option)).orElseThrow(() -> refusal(field, error)));
            } else if (option.startsWith("--groups=") && !credentials.hasOneGroup()) {
                throw refusal("supplementalGroups or fsGroup", setprivError);
            }
        }
        if (credentials.changesIdentity()) {
            List<String> options =
                    List.of("-F", "-S", Long.toString(credentials.uid()), "-G", Long.toString(credentials.gid()));
            words.addAll(
                    attempt("nsenter", options).orElseThrow(() -> refusal("runAsUser or runAsGroup", setprivError)));
        }
        return words;
    }

    /** The program and its options, if with those it becomes the command that follows. */
    private Optional<List<String>> attempt(String program, List<String> options) throws IOException {
        Optional<String> path = tools.find(program);
        if (path.isEmpty()) {
            error = "it is not installed";
            return Optional.empty();
        }
        List<String> words = new ArrayList<>(List.of(path.get()));
        words.addAll(options);
        List<String> trial = new ArrayList<>(words);
        trial.addAll(List.of(tools.sh(), "-c", "echo $PPID"));
        var result = HostTools.run(trial, Map.of(), "");
        error = result.err().lines().findFirst().orElse("it exits with code " + result.code());
        return Optional.of(words)
                .filter(any -> result.out().equals(ProcessHandle.current().pid() + "\n"));
    }

    private static MissingToolException refusal(String field, String error) {
        return new MissingToolException("securityContext." + field + ": this machine's setpriv cannot apply it ("
                + error + "); install the setpriv of util-linux");
    }
}
