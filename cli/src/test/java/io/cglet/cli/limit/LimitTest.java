package io.cglet.cli.limit;

import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.testing.Await;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.jar.Attributes;
import java.util.jar.JarOutputStream;
import java.util.jar.Manifest;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** {@code cglet limit --simulate} through the real launcher, beside {@code env} wherever that can show what is right. */
class LimitTest {
    private static final String LIMIT = "cglet limit --simulate --cpu 1 --memory 64Mi";
    private static final String REPORT = "cglet: simulated: no limit was enforced and nothing was measured\n";

    private static Map<String, String> variables;

    @TempDir
    private Path folder;

    /** The launcher, with a jar that points at the classes under test. */
    @BeforeAll
    static void install(@TempDir Path dist) throws IOException {
        Files.copy(
                        Path.of("../cli/src/main/sh/cglet"),
                        Files.createDirectory(dist.resolve("bin")).resolve("cglet"))
                .toFile()
                .setExecutable(true);
        Manifest manifest = new Manifest();
        manifest.getMainAttributes().put(Attributes.Name.MANIFEST_VERSION, "1.0");
        manifest.getMainAttributes()
                .put(
                        Attributes.Name.CLASS_PATH,
                        Arrays.stream(System.getProperty("java.class.path").split(":", -1))
                                .filter(entry -> !entry.isEmpty())
                                .map(entry -> Path.of(entry).toUri().toString())
                                .collect(Collectors.joining(" ")));
        new JarOutputStream(
                        Files.newOutputStream(
                                Files.createDirectory(dist.resolve("lib")).resolve("cglet.jar")),
                        manifest)
                .close();
        variables = Map.of(
                "PATH",
                dist.resolve("bin") + ":/usr/bin:/bin",
                "JAVA_HOME",
                System.getProperty("java.home"),
                "CGLET_JAVA_OPTS",
                "-Djna.nounpack=false");
    }

    private Job start(String script) throws IOException {
        return new Job(folder, variables, script);
    }

    private String run(String script) throws Exception {
        try (Job job = start(script)) {
            return job.finish();
        }
    }

    /** Runs the script with each of the two in place of RUN. Returns the output that they share. */
    private String assertSameAsEnv(String script) throws Exception {
        String expected = run(script.replace("RUN", "env"));
        String output = run(script.replace("RUN", LIMIT));
        assertThat(output).contains(REPORT);
        assertThat(output.replace(REPORT, "")).isEqualTo(expected);
        return expected;
    }

    @Test
    void theCommandGetsExactlyTheCallersVariables() throws Exception {
        assertThat(assertSameAsEnv("""
                        big=$(printf %0100000d 1)
                        env -i Z=1 a.b=2 $'RAW=\\xff\\xfe\\n x' EMPTY= lib=mine LC_ALL=POSIX "BIG=$big" "BIGGER=$big" \\
                          JAVA_TOOL_OPTIONS=-XX:+UseG1GC "PATH=$PATH" "JAVA_HOME=$JAVA_HOME" "CGLET_JAVA_OPTS=$CGLET_JAVA_OPTS" \\
                          RUN -- cat /proc/self/environ""")).startsWith("Z=1\0a.b=2\0RAW=\u00ff\u00fe\n x\0");
    }

    @Test
    void argumentsArriveAsBytesAndAreNotCgletsEvenWithoutTheDashes() throws Exception {
        assertThat(assertSameAsEnv("RUN printf '[%s]' $'\\xff' '' -- --cpu -h run @file '\"a b\"' '*'"))
                .isEqualTo("[\u00ff][][--][--cpu][-h][run][@file][\"a b\"][*]");
    }

    @Test
    void theSignalMaskAndIgnoredSignalsAreTheCallers() throws Exception {
        assertThat(assertSameAsEnv("""
                        RUN -- grep -E '^Sig(Blk|Ign)' /proc/self/status
                        env --block-signal=USR1,TERM --ignore-signal=HUP,PIPE,XFSZ,QUIT RUN -- grep -E '^Sig(Blk|Ign)' /proc/self/status""")).containsPattern("SigBlk:\t0+4200\nSigIgn:\t\\w+1001005\n");
    }

    @Test
    void descriptorsFolderUmaskAndRlimitsAreTheCallers() throws Exception {
        assertThat(assertSameAsEnv("""
                        umask 027; ulimit -Sn 300; echo 0x3 >/proc/self/coredump_filter
                        echo in | RUN -- bash -c 'cat - "$0"; echo nine >&9; cat <&10; ls /proc/self/fd; pwd; umask; ulimit -a
                          cat /proc/self/coredump_filter' <(echo substituted) 9>&1 10<<<ten
                        RUN -- sh -c '[ -e /proc/self/fd/0 ] || echo closed' <&-""")).contains("in\nsubstituted\nnine\nten\n", "0027", "closed");
    }

    @Test
    void aPipeEndsWhenTheCommandClosesIt() throws Exception {
        assertThat(run("mkfifo go; " + LIMIT + " -- sh -c 'exec >&-; cat go >&2' | { cat; echo end of input >go; }"))
                .isEqualTo("end of input\n" + REPORT);
    }

    /** Unlike a shell, xargs tells a death by signal from an exit with 128 and more. */
    @Test
    void itExitsAndDiesAsTheCommandDoes() throws Exception {
        assertThat(assertSameAsEnv("""
                        ulimit -c 0
                        for end in 'exit 143' 'kill -TERM $$' 'kill -KILL $$' 'kill -SEGV $$'; do
                          xargs RUN -- sh -c "$end" </dev/null 2>err; echo $?; sed 's/^xargs: [a-z]*: //' err
                        done"""))
                .isEqualTo(
                        "123\n125\nterminated by signal 15\n125\nterminated by signal 9\n125\nterminated by signal 11\n");
    }

    @Test
    void theProgramIsFoundAsExecvpFindsIt() throws Exception {
        assertThat(assertSameAsEnv("""
                        mkdir -p folder/tool plain $'odd\\xff'; touch plain/tool
                        echo 'echo no shebang: "$@"' >$'odd\\xff/tool'; chmod +x $'odd\\xff/tool'
                        PATH=$PWD/folder:$PWD/plain:$PWD/$'odd\\xff':$PATH RUN -- tool word""")).isEqualTo("no shebang: word\n");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            --cpu 1 -- no-such-program              | 127 | cannot run 'no-such-program': no such file or directory
            --cpu 1 -- ./no-such-program            | 127 | check its path
            --cpu 1 -- /etc/passwd                  | 126 | cannot run '/etc/passwd': permission denied
            --cpu 1                                 | 125 | Missing required parameter
            --mem 1Gi -- touch ran                  | 125 | Unknown option
            --memory 512m -- touch ran              | 125 | did you mean 512Mi?
            --io '/proc wbps=1Mi' -- touch ran      | 125 | --io: /proc is on proc
            """)
    void whatCannotRunGivesEnvsStatusAndOneError(String words, int status, String message) throws Exception {
        try (Job job = start("exec cglet limit --simulate " + words)) {
            assertThat(job.awaitExit()).as(job.output()).isEqualTo(status);
            assertThat(job.output()).startsWith("error: ").contains(message).doesNotContain("Exception", "simulated");
            assertThat(folder.resolve("ran")).doesNotExist();
        }
    }

    /** It prints the name of each of these signals that it gets. */
    private Job trapping(String signals) throws Exception {
        Job job = start("exec " + LIMIT + " -- bash -c 'for s in " + signals
                + "; do trap \"echo got $s\" $s; done; echo pid $$; while :; do read -t 0.1; done'");
        job.await("^pid \\d+\n");
        return job;
    }

    private static long commandOf(Job job) throws Exception {
        return Long.parseLong(job.await("^pid (\\d+)\n").group(1));
    }

    @Test
    void signalsSentToCgletReachTheCommand() throws Exception {
        String signals = "HUP INT QUIT USR1 USR2 PIPE ALRM WINCH RTMIN+3";
        try (Job job = trapping(signals)) {
            for (String signal : signals.split(" ", -1)) {
                Job.kill(signal, job.pid());
                job.await(Pattern.quote("got " + signal));
            }
            Job.kill("TERM", job.pid());
            assertThat(job.awaitExit()).isEqualTo(143);
            assertThat(job.output()).endsWith(REPORT).hasLineCount(11);
        }
    }

    @Test
    void aSignalSentToTheGroupArrivesOnce() throws Exception {
        try (Job job = trapping("USR1 USR2")) {
            // While cglet is stopped, a second copy cannot be merged with the first.
            Job.kill("STOP", job.pid());
            Job.kill("USR1", -job.pid());
            job.await("got USR1");
            Job.kill("CONT", job.pid());
            Job.kill("USR2", job.pid());
            job.await("got USR2");
            assertThat(job.output()).containsOnlyOnce("got USR1");

            Job.kill("USR1", job.pid());
            job.await("got USR2\ngot USR1");
        }
    }

    @Test
    void aSignalSentToTheGroupReachesACommandThatHasLeftIt() throws Exception {
        try (Job job = start("exec " + LIMIT + " -- timeout 1000 sh -c 'echo ready; exec sleep 1000'")) {
            job.await("ready");
            Job.kill("TERM", -job.pid());
            assertThat(job.awaitExit()).isEqualTo(143);
        }
    }

    @Test
    void aSignalToItsParentDoesNotComeBackToTheCommand() throws Exception {
        try (Job job = start("exec " + LIMIT + " -- sh -c 'kill -USR1 $PPID; echo sent; exec sleep 1000'")) {
            job.await("sent");
            Job.kill("TERM", job.pid());
            assertThat(job.awaitExit()).isEqualTo(143);
        }
    }

    @Test
    void aSignalThatComesWhileCgletStartsKeepsTheCommandFromRunning() throws Exception {
        try (Job job = start("exec " + LIMIT + " -- touch ran")) {
            // Java's start takes many times as long as this takes to notice.
            Await.value(
                    "the JVM",
                    Await.PATIENCE,
                    Duration.ofMillis(1),
                    () -> Files.readString(Path.of("/proc/" + job.pid() + "/comm")),
                    "java\n"::equals);
            ProcessHandle.of(job.pid()).orElseThrow().destroy();
            assertThat(job.awaitExit()).isEqualTo(143);
            assertThat(folder.resolve("ran")).doesNotExist();
        }
    }

    @Test
    void cgletStopsWithTheCommandAndFollowsWhenThatIsContinuedAlone() throws Exception {
        try (Job job = start("exec " + LIMIT + " -- sh -c 'echo pid $$; kill -STOP $$; exit 7'")) {
            Await.condition("cglet to stop", () -> Job.state(job.pid()).equals("T"));
            Job.kill("CONT", commandOf(job));
            assertThat(job.awaitExit()).isEqualTo(7);
        }
    }

    @Test
    void killingCgletKillsTheCommandAndItsHelpers() throws Exception {
        try (Job job = trapping("TERM")) {
            List<Long> children = ProcessHandle.of(job.pid())
                    .orElseThrow()
                    .children()
                    .map(ProcessHandle::pid)
                    .toList();
            assertThat(children).contains(commandOf(job)).hasSize(3);
            Job.kill("KILL", job.pid());
            Await.until(() -> assertThat(children).map(Job::state).containsOnly(""));
        }
    }

    @Test
    void keysAndJobControlWorkOnATerminal() throws Exception {
        Job.assertTerminalWorks(folder, variables, LIMIT);
    }
}
