package io.cglet.agent.policy.adjust;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.agent.model.api.Container;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.manifest.ManifestReader;
import io.cglet.agent.policy.resources.Adjustment;
import io.cglet.agent.policy.resources.Amounts;
import io.cglet.agent.report.history.History;
import io.cglet.agent.report.history.Recommendation;
import io.cglet.agent.report.history.Sample;
import io.cglet.agent.report.history.Series;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Random;
import java.util.function.ToLongFunction;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Replays two weeks of use, in which each round of {@link Autosize} decides the sizes that the next samples are taken under. */
class AutosizeTest {
    private static final long MI = 1 << 20;
    private static final long STEP_SECONDS = 1800;
    private static final int STEPS_PER_DAY = 48;

    enum Shape {
        STEADY,
        DAILY,
        BURSTY;

        /** From 0 to about 1. */
        double at(int step, Random random) {
            double noise = 1 - 0.05 * random.nextDouble();
            return noise
                    * switch (this) {
                        case STEADY -> 0.5;
                        case DAILY -> 0.6 - 0.4 * Math.cos(2 * Math.PI * step / STEPS_PER_DAY);
                        case BURSTY -> random.nextInt(60) == 0 ? 1 : 0.25;
                    };
        }
    }

    @ParameterizedTest
    @CsvSource({"STEADY, 4", "DAILY, 4", "BURSTY, 4", "STEADY, 0.05", "DAILY, 0.05", "BURSTY, 0.05"})
    void requestsSettleNearTheNeedAndNoLimitFallsBelowTheUse(Shape shape, double startingCpus) {
        Pod pod = new ManifestReader(true)
                .read("pod.yaml", """
                {apiVersion: v1, kind: Pod, metadata: {name: web, annotations: {cglet/autosize: 'cpu=10m..8 memory=16Mi..8Gi'}},
                  spec: {containers: [{name: app, command: [x], resources: {requests: {cpu: %s, memory: %dMi}, limits: {memory: 2Gi}}}]}}
                """.formatted(startingCpus, (long) (startingCpus * 400))
                        .getBytes(UTF_8))
                .workloads()
                .get(0)
                .template();
        Container container = pod.spec().containers().get(0);
        Adjustment.Resize size = new Adjustment.Resize(
                "app",
                Amounts.of(container.resources().requests()),
                Amounts.of(container.resources().limits()));
        Random random = new Random(shape.ordinal());
        List<Sample> samples = new ArrayList<>();
        int lateChanges = 0;
        for (int step = 0; step < 14 * STEPS_PER_DAY; step++) {
            double load = shape.at(step, random);
            Series series = new Series(
                    pod.key(), "app", false, size.requests(), size.limits(), Optional.empty(), Optional.empty());
            samples.add(new Sample(
                    series,
                    (step + 1) * STEP_SECONDS,
                    STEP_SECONDS,
                    (long) (1000 * load),
                    (long) (1000 * load),
                    (long) (1800 * load) * MI,
                    0,
                    0,
                    0));
            assertThat(samples.get(step).memoryBytes())
                    .as("an OOM kill")
                    .isLessThan(size.limits().memoryBytes());

            Recommendation.Advice advice = Recommendation.of(
                            List.of(new History.Past(series.id(), samples, List.of())), Recommendation.USUAL_LEAST)
                    .get(0)
                    .containers()
                    .get(0);
            Recommendation.Sizes proposed = advice.proposed().orElseThrow();
            Adjustment.Resize next = Autosize.of(
                            pod, container, proposed.requests(), proposed.limits(), advice.measured(), false)
                    .orElseThrow();
            lateChanges += step > 7 * STEPS_PER_DAY && !next.equals(size) ? 1 : 0;
            size = next;
        }

        double cpu = (double) size.requests().cpuMillis() / (double) percentile(samples, 90, Sample::cpuMillis);
        double memory = (double) size.requests().memoryBytes() / (double) percentile(samples, 95, Sample::memoryBytes);
        // For the benchmark, which prints these lines.
        System.out.printf(
                Locale.ROOT,
                "autosize, %s from %s CPUs: the requests settled at %.2fx the need of cpu and %.2fx that of memory%n",
                shape.name().toLowerCase(Locale.ROOT),
                startingCpus,
                cpu,
                memory);
        assertThat(List.of(cpu, memory)).allSatisfy(it -> assertThat(it).isBetween(0.75, 1.25));
        assertThat(lateChanges).isZero();
    }

    private static long percentile(List<Sample> samples, int percent, ToLongFunction<Sample> figure) {
        return samples.stream()
                .mapToLong(figure)
                .sorted()
                .skip((long) samples.size() * percent / 100)
                .findFirst()
                .orElseThrow();
    }
}
