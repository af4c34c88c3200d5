package io.cglet.agent.pods;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

/** Seeded histories of rollouts and Jobs, in which the agent dies at any step. They judge by the processes, not by its view. */
class ControllerSimulationTest {
    private static final long FIRST_SEED = Long.getLong("cglet.firstSeed", 0);
    private static final int HISTORIES = Math.max(1, Integer.getInteger("cglet.histories", 1000) / 10);
    private static final String SERVICE = ServicesTest.service("web", "ports: [{port: 80}]");
    private static final String NO_SERVICE = "{apiVersion: v1, kind: ConfigMap, metadata: {name: web}}";
    private static final int STEPS = 60;
    private static final Duration READY_AFTER = Duration.ofSeconds(3);

    private static void playAll(BiConsumer<TestNode, Random> history) {
        LongStream.range(FIRST_SEED, FIRST_SEED + HISTORIES).parallel().forEach(seed -> {
            try {
                TestNode node = new TestNode();
                history.accept(node, new Random(seed * 7919));
                assertThat(node.messages("FailedSync")).isEmpty();
            } catch (AssertionError | RuntimeException e) {
                throw new AssertionError("seed " + seed, e);
            }
        });
    }

    /** One second, within which the agent may die and be started again. */
    private static void step(TestNode node, Random random, Runnable change) {
        if (random.nextInt(4) == 0) {
            node.fuse.blowAfter(random.nextInt(80));
        }
        try {
            change.run();
            node.advanceSeconds(1);
            node.fuse.disarm();
        } catch (Fuse.Blown died) {
            node.restartAgent();
        }
    }

    @Test
    void aRolloutKeepsToItsBoundsAndEnds() {
        playAll((node, random) -> {
            boolean stateful = random.nextInt(4) == 0;
            int replicas = 1 + random.nextInt(5);
            int surge = stateful ? 0 : random.nextInt(3);
            int unavailable = stateful ? 1 : (surge == 0 ? 1 : 0) + random.nextInt(2);
            String bounds = stateful
                    ? ""
                    : "strategy: {rollingUpdate: {maxSurge: %d, maxUnavailable: %d}},".formatted(surge, unavailable);
            boolean served = random.nextBoolean();
            Consumer<String> want = version -> node.want(
                    Workloads.replicas(
                            stateful ? "StatefulSet" : "Deployment", "replicas: " + replicas + ", " + bounds, version),
                    served ? SERVICE : NO_SERVICE);
            want.accept("v0");
            node.advanceSeconds(30);
            Runnable check = () -> {
                assertThat(node.runtime.running().size()).as("pods").isLessThanOrEqualTo(replicas + surge);
                assertThat(node.runtime.running().stream()
                                .filter(run -> isAvailable(node, run))
                                .count())
                        .as("available pods")
                        .isGreaterThanOrEqualTo(replicas - unavailable);
                if (served) {
                    List<String> running = node.runtime.running().stream()
                            .map(run -> run.id().pod().name())
                            .toList();
                    assertThat(node.proxy.serving())
                            .as("endpoints")
                            .isSubsetOf(running)
                            .hasSizeGreaterThanOrEqualTo(replicas - unavailable);
                }
            };
            node.runtime.beforeStart = launch -> check.run();

            for (int i = 0; i < STEPS; i++) {
                String version = (random.nextInt(3) == 0 ? "bad" : "v") + random.nextInt(3);
                step(node, random, random.nextInt(8) == 0 ? () -> want.accept(version) : () -> {});
                check.run();
            }
            want.accept("v1");
            node.advanceSeconds(90);

            assertThat(node.readyPods())
                    .isEqualTo(node.podNames())
                    .containsExactlyElementsOf(IntStream.range(0, replicas)
                            .mapToObj(i -> "web-" + i)
                            .toList());
            assertThat(node.runtime.running())
                    .allMatch(run -> run.launch.invocation().argv().contains("v1"));
        });
    }

    private static boolean isAvailable(TestNode node, FakeRun run) {
        return !run.launch.invocation().argv().get(0).startsWith("bad")
                && node.clock.now().since(run.startedAt()).compareTo(READY_AFTER) >= 0;
    }

    @Test
    void aJobKeepsToItsCounts() {
        playAll((node, random) -> {
            int completions = 1 + random.nextInt(8);
            int parallelism = 1 + random.nextInt(3);
            node.want(Workloads.job(
                            "completionMode: Indexed, completions: %d, parallelism: %d, backoffLimit: 99, ttlSecondsAfterFinished: %d,"
                                    .formatted(completions, parallelism, random.nextInt(3)))
                    .replace(
                            "template: {",
                            "template: {metadata: {annotations: {cglet/backoff: 'initial=1s max=2s'}}, "));
            node.runtime.beforeStart =
                    launch -> assertThat(node.runtime.running()).hasSizeLessThan(parallelism);

            for (int i = 0; i < STEPS; i++) {
                int code = i < STEPS / 2 ? random.nextInt(2) : 0;
                List<FakeRun> running = node.runtime.running();
                step(
                        node,
                        random,
                        running.isEmpty() || random.nextInt(3) == 0
                                ? () -> {}
                                : () -> running.get(random.nextInt(running.size()))
                                        .exit(code));
            }
            node.advanceSeconds(10);

            Map<Boolean, List<FakeRun>> bySuccess = node.runtime.runs.stream()
                    .collect(Collectors.partitioningBy(
                            run -> run.end().orElseThrow().code().orElseThrow() == 0));
            assertThat(bySuccess.get(true))
                    .map(run -> Integer.valueOf(run.launch.invocation().env().get("JOB_COMPLETION_INDEX")))
                    .containsExactlyInAnyOrderElementsOf(
                            IntStream.range(0, completions).boxed().toList());
            JsonNode status = node.workload("Job", "job").path("status");
            assertThat(status.path("succeeded").asInt()).isEqualTo(completions);
            assertThat(status.path("failed").asInt())
                    .isEqualTo(bySuccess.get(false).size());
            assertThat(node.podNames()).isEmpty();
        });
    }
}
