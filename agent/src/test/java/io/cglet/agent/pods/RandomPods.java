package io.cglet.agent.pods;

import io.cglet.agent.policy.lifecycle.DesiredPod;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.stream.Stream;

/** Versions of pods that differ in every way that an edit is treated differently. Three always fit on the node. */
final class RandomPods {
    static final String INIT = "init";
    static final String SIDECAR = "side";
    static final String PROBE = "probe";

    private static final String VITAL_MANIFEST = TestNode.pod(
            "vital",
            "priority: 9, terminationGracePeriodSeconds: 1, containers: [{name: app, command: [x], resources: {requests: {cpu: 3700m}}}]");

    /** Needs most of the node, and preempts for it. */
    static final DesiredPod VITAL = TestNode.desire(VITAL_MANIFEST).pods().get(TestNode.key("vital"));

    private static final List<List<String>> CHOICES = List.of(
            List.of("Always", "Always", "OnFailure", "Never"),
            List.of(
                    "",
                    "{name: " + INIT + ", command: [x]},",
                    "{name: " + SIDECAR + ", restartPolicy: Always, command: [x]},"),
            List.of("one", "two", "stubborn", "forks"),
            List.of(
                    "",
                    "requests: {cpu: 100m}",
                    "requests: {cpu: 100m}, limits: {cpu: 200m, memory: 64Mi}",
                    "requests: {cpu: 300m}, limits: {cpu: 900m, memory: 256Mi}",
                    "limits: {cpu: 500m, memory: 128Mi}",
                    "limits: {cpu: 1, memory: 128Mi}"),
            List.of(
                    "",
                    "lifecycle: {postStart: {sleep: {seconds: 1}}, preStop: {exec: {command: [hangs]}}}",
                    "resizePolicy: [{resourceName: cpu, restartPolicy: NotRequired}]",
                    "startupProbe: {exec: {command: ['true']}}",
                    "livenessProbe: {exec: {command: [" + PROBE + "]}, periodSeconds: 2, failureThreshold: 1}"),
            List.of("", "{name: extra, command: [forks], resources: {limits: {cpu: 100m, memory: 32Mi}}}"),
            List.of("", "", "hostname: other,"),
            List.of("", ", cglet/pids: '50'"));

    private final Map<String, DesiredPod> parsed = new HashMap<>();
    private final Map<DesiredPod, List<String>> recipes = new IdentityHashMap<>();
    private final Map<DesiredPod, String> manifests = new IdentityHashMap<>(Map.of(VITAL, VITAL_MANIFEST));

    private final List<List<String>> choices;

    RandomPods() {
        choices = CHOICES;
    }

    /** The last choice names the containers that ask for a device. */
    RandomPods(List<String> withDevices) {
        choices = Stream.concat(CHOICES.stream(), Stream.of(withDevices)).toList();
    }

    boolean haveDevices() {
        return choices.size() > CHOICES.size();
    }

    private static List<String> withDevices(List<String> recipe) {
        List<String> parts = new ArrayList<>(recipe);
        String who = recipe.get(recipe.size() - 1);
        String one = "limits: {" + DeviceFaults.RESOURCE + ": 1";
        if (who.contains("first")) {
            parts.set(1, parts.get(1).replace("command:", "resources: {" + one + "}}, command:"));
        }
        if (who.contains("app")) {
            String resources = parts.get(3);
            parts.set(
                    3,
                    resources.contains("limits")
                            ? resources.replace("limits: {", one + ", ")
                            : one + "}, " + resources);
        }
        return parts;
    }

    /** Mostly the pod as it was, with one thing changed. */
    synchronized DesiredPod next(String name, Optional<DesiredPod> before, Random random) {
        List<String> recipe = new ArrayList<>();
        int changed = random.nextInt(choices.size());
        for (int i = 0; i < choices.size(); i++) {
            List<String> options = choices.get(i);
            String fresh = options.get(random.nextInt(options.size()));
            recipe.add(
                    before.isEmpty() || i == changed
                            ? fresh
                            : recipes.get(before.get()).get(i));
        }
        String spec = """
                terminationGracePeriodSeconds: 5, restartPolicy: %s, initContainers: [%s],
                containers: [{name: app, command: [%s], resources: {%s}, %s}, %s], %s""".formatted((haveDevices() ? withDevices(recipe) : recipe).toArray());
        String text = TestNode.pod(name, "cglet/backoff: 'initial=1s max=8s'" + recipe.get(7), spec);
        DesiredPod pod =
                parsed.computeIfAbsent(text, it -> TestNode.desire(it).pods().get(TestNode.key(name)));
        recipes.put(pod, recipe);
        manifests.put(pod, text);
        return pod;
    }

    synchronized String manifest(DesiredPod pod) {
        return manifests.get(pod);
    }

    synchronized String describe(DesiredPod pod) {
        return pod.equals(VITAL) ? "most of the node" : String.join(" | ", recipes.get(pod));
    }
}
