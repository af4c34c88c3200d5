package io.cglet.agent.report.history;

import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.Workload;
import io.cglet.agent.policy.resources.Amounts;
import io.cglet.agent.report.events.Event;
import io.cglet.agent.report.events.OomKill;
import io.cglet.agent.report.events.Subject;
import io.cglet.cgroupfs.time.Moment;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.Function;
import java.util.function.IntToLongFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class RecommendationTest {
    private static final long MI = 1 << 20;
    private static final Duration LEAST = Duration.ofMinutes(10);
    private static final Amounts REQUESTS = new Amounts(1000, 500 * MI);
    private static final Amounts LIMITS = new Amounts(2000, 1000 * MI);

    private static Series series(String pod, Amounts requests, Amounts limits, Optional<HeapSetting> heap) {
        return new Series(
                new NamespacedName("default", pod),
                "app",
                false,
                requests,
                limits,
                Optional.of(new Workload.Owner("Deployment", "web")),
                heap);
    }

    private static Series series(Amounts requests, Amounts limits) {
        return series("web-1", requests, limits, Optional.empty());
    }

    /** The nth sample, from 1, has a figure's worth of millicores and of mebibytes. */
    private static History.Past past(
            Series series, int samples, IntToLongFunction figure, long throttledPercent, Event... kills) {
        return new History.Past(
                series.id(),
                IntStream.rangeClosed(1, samples)
                        .mapToObj(n -> new Sample(
                                series,
                                10L * n,
                                10,
                                figure.applyAsLong(n),
                                figure.applyAsLong(n),
                                figure.applyAsLong(n) * MI,
                                100,
                                throttledPercent,
                                0))
                        .toList(),
                List.of(kills));
    }

    private static Event kill(OomKill.Scope scope, long limitBytes) {
        Moment at = new Moment(0, 15_000);
        OomKill kill = new OomKill(
                "run",
                1,
                true,
                Optional.empty(),
                Optional.of(new OomKill.Boundary(scope, "/x", OptionalLong.of(limitBytes))));
        return new Event(1, 1, Subject.node("unused"), true, "OOMKilled", "", 1, at, at, Optional.of(kill));
    }

    private static Recommendation.Advice advice(History.Past... replicas) {
        return Recommendation.of(List.of(replicas), LEAST).get(0).containers().get(0);
    }

    private static Optional<Recommendation.Sizes> sizes(long cpuRequest, long requestMi, long cpuLimit, long limitMi) {
        return Optional.of(
                new Recommendation.Sizes(new Amounts(cpuRequest, requestMi * MI), new Amounts(cpuLimit, limitMi * MI)));
    }

    @Test
    void requestsArePercentilesAndTheMemoryLimitIsThePeakEachWithAMargin() {
        // 180m * 1.15 = 207m, 190Mi * 1.15 = 218.5Mi, 200Mi * 1.3
        Recommendation.Advice advice = advice(past(series(REQUESTS, LIMITS), 200, n -> n, 0));
        assertThat(advice.proposed()).isEqualTo(sizes(210, 219, 2000, 260));
        assertThat(String.join("\n", advice.evidence())).contains("at most 180m", "at most 190Mi", "peaked at 200Mi");
    }

    @Test
    void aCoarseSampleWeighsByItsLength() {
        Series series = series(REQUESTS, LIMITS);
        List<Sample> samples = new ArrayList<>(past(series, 20, n -> 900, 0).samples());
        samples.add(new Sample(series, 9000, 6000, 100, 100, 100 * MI, 0, 0, 0));
        assertThat(advice(new History.Past(series.id(), samples, List.of()))
                        .proposed()
                        .orElseThrow()
                        .requests())
                .isEqualTo(new Amounts(115, 115 * MI));
    }

    @Test
    void replicasShareOneAdvice() {
        History.Past quiet = past(series(REQUESTS, LIMITS), 100, n -> 20, 0);
        History.Past busy = past(series("web-2", REQUESTS, LIMITS, Optional.empty()), 100, n -> 200, 0);
        assertThat(Recommendation.of(List.of(quiet, busy), LEAST)).hasSize(1);
        assertThat(advice(quiet, busy).proposed()).isEqualTo(sizes(230, 230, 2000, 260));
    }

    @Test
    void throttlingRaisesTheCpuLimit() {
        Series series = series(new Amounts(50, 0), new Amounts(100, 0));
        assertThat(advice(past(series, 100, n -> 40, 4))
                        .proposed()
                        .orElseThrow()
                        .limits()
                        .cpuMillis())
                .isEqualTo(100);
        assertThat(advice(past(series, 100, n -> 40, 10))
                        .proposed()
                        .orElseThrow()
                        .limits()
                        .cpuMillis())
                .isEqualTo(125);
        assertThat(advice(past(series, 100, n -> 100, 90))
                        .proposed()
                        .orElseThrow()
                        .limits()
                        .cpuMillis())
                .isEqualTo(190);
    }

    @Test
    void aKillAtItsOwnLimitRaisesMemoryAndOneAtAnothersDoesNot() {
        Series series = series(Amounts.NONE, new Amounts(0, 100 * MI));
        assertThat(advice(past(series, 100, n -> 40, 0, kill(OomKill.Scope.CONTAINER, 100 * MI)))
                        .proposed())
                .isEqualTo(sizes(50, 100, 0, 150));
        Recommendation.Advice bystander = advice(past(series, 100, n -> 40, 0, kill(OomKill.Scope.TIER, 900 * MI)));
        assertThat(bystander.proposed()).isEqualTo(sizes(50, 46, 0, 52));
        assertThat(bystander.evidence()).anyMatch(line -> line.contains("would not help"));
    }

    @Test
    void withTooLittleDataOnlyAKillIsActedOn() {
        Series series = series(Amounts.NONE, new Amounts(0, 100 * MI));
        Recommendation.Advice early = advice(past(series, 6, n -> 40, 0));
        assertThat(early.proposed()).isEmpty();
        assertThat(early.evidence()).singleElement().asString().startsWith("too little data: measured for 1m");
        assertThat(advice(past(series, 6, n -> 40, 0, kill(OomKill.Scope.CONTAINER, 100 * MI)))
                        .proposed())
                .isEqualTo(sizes(0, 100, 0, 150));
    }

    @Test
    void aGuaranteedPodStaysSoAndSoundSizesGetNoPatch() {
        Recommendation.Sizes next = advice(past(series(LIMITS, LIMITS), 100, n -> 100, 0))
                .proposed()
                .orElseThrow();
        assertThat(next.requests()).isEqualTo(next.limits()).isEqualTo(new Amounts(2000, 130 * MI));

        Series sound = series(new Amounts(120, 120 * MI), new Amounts(0, 128 * MI));
        assertThat(Recommendation.of(List.of(past(sound, 100, n -> 100, 0)), LEAST)
                        .get(0)
                        .patch())
                .isEmpty();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            java -Xmx2g -jar a.jar                  |                          | is more than its limit of 1000Mi
            /usr/bin/java -cp lib -Xmx950m Main     |                          | leaves too little
            java -jar a.jar                         | JAVA_TOOL_OPTIONS=-Xmx2g | (-Xmx2g)
            java -Xmx500m -jar a.jar                | JAVA_TOOL_OPTIONS=-Xmx2g |
            java -jar a.jar -Xmx2g                  |                          |
            java -XX:-UseContainerSupport Main      |                          | by the machine
            java -XX:MaxRAMPercentage=95.0 Main     |                          | leaves too little
            java -XX:MaxRAMPercentage=75 Main       |                          |
            go                                      |                          | now 900MiB
            go                                      | GOMEMLIMIT=off           | without GOMEMLIMIT
            go                                      | GOMEMLIMIT=2GiB          | GOMEMLIMIT=2GiB is more than
            go                                      | GOMEMLIMIT=900MiB        |
            python -Xmx2g                           |                          |
            """)
    void aHeapSettingThatIgnoresTheLimitIsPointedOut(String command, String variable, String warning) {
        Function<String, Optional<String>> variables = name -> Optional.ofNullable(variable)
                .filter(it -> it.startsWith(name + "="))
                .map(it -> it.substring(name.length() + 1));
        Optional<HeapSetting> heap = command.equals("go")
                ? Optional.of(HeapSetting.ofGo(variables))
                : HeapSetting.ofJava(List.of(command.split(" ", -1)), variables);
        List<String> warnings = advice(past(series("web-1", REQUESTS, LIMITS, heap), 1, n -> 100, 0))
                .warnings();
        if (warning == null) {
            assertThat(warnings).isEmpty();
        } else {
            assertThat(warnings).singleElement().asString().contains(warning);
        }
    }

    @Test
    void theLimitIsNotLoweredBelowASoundHeap() {
        Optional<HeapSetting> heap = HeapSetting.ofJava(List.of("java", "-Xmx600m"), name -> Optional.empty());
        assertThat(advice(past(series("web-1", REQUESTS, LIMITS, heap), 100, n -> 100, 0))
                        .proposed()
                        .orElseThrow()
                        .limits()
                        .memoryBytes())
                .isEqualTo(800 * MI);
    }
}
