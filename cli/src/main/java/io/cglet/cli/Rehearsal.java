package io.cglet.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.cglet.cli.render.Terminal;
import java.io.ByteArrayInputStream;
import java.util.Map;

/** Runs the common commands once, so that the launcher's class-data archive holds the classes that they load. */
final class Rehearsal {
    private static final String POD = """
            apiVersion: v1
            kind: Pod
            metadata: {name: rehearsal, labels: {app: rehearsal}, annotations: {cglet/pids: "8"}}
            spec:
              runtimeClassName: host
              containers:
              - name: app
                command: [sleep, "1"]
                env: [{name: A, value: b}]
                resources: {requests: {cpu: 0.1, memory: 32Mi}, limits: {cpu: 200m, memory: 64Mi}}
            """;

    private Rehearsal() {}

    public static void main(String[] args) {
        rehearse("--version");
        rehearse("plan", "-");
        rehearse("plan", "-", "-o", "json");
        rehearse("plan", "-", "-o", "yaml", "--cgroup", "v2", "--capacity", "cpu=2,memory=1Gi");
    }

    private static void rehearse(String... args) {
        Terminal real = Terminal.ofProcess();
        Main.execute(
                new Terminal(new ByteArrayInputStream(POD.getBytes(UTF_8)), real.out(), real.err(), Map.of(), false),
                args);
    }
}
