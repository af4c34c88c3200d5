package io.cglet.agent.pods;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class JobTest {
    private static final String INDEXED = "completionMode: Indexed, completions: 3, parallelism: 3,";

    private final TestNode node = new TestNode();

    private String status(String pointer) {
        return node.workload("Job", "job").at("/status" + pointer).asText();
    }

    private String outcome() {
        return status("/conditions/1/type") + " " + status("/conditions/1/reason");
    }

    @Test
    void eachIndexRunsOnceAndKnowsItsNumber() {
        node.want(Workloads.job("completionMode: Indexed, completions: 3, parallelism: 2,"));
        assertThat(node.running()).containsExactly("job-0/app", "job-1/app");

        node.exit("job-1/app", 0);
        assertThat(node.run("job-2/app").launch.invocation().env()).containsEntry("JOB_COMPLETION_INDEX", "2");
        node.exit("job-2/app", 0);
        assertThat(status("/completedIndexes")).isEqualTo("1-2");
        node.exit("job-0/app", 0);

        assertThat(outcome()).isEqualTo("Complete CompletionsReached");
    }

    @Test
    void underNeverARetryIsANewPodAfterABackOff() {
        node.want(Workloads.job("backoffLimit: 2,"));

        node.exit("job-0/app", 1);
        node.advanceSeconds(9);
        assertThat(node.running()).isEmpty();
        node.advanceSeconds(1);
        node.exit("job-0-1/app", 1);
        node.advanceSeconds(19);
        assertThat(node.running()).isEmpty();
        node.advanceSeconds(1);
        node.exit("job-0-2/app", 1);
        node.advanceSeconds(600);

        assertThat(node.podNames()).containsExactly("job-0", "job-0-1", "job-0-2");
        assertThat(outcome()).isEqualTo("Failed BackoffLimitExceeded");
        assertThat(status("/failed")).isEqualTo("3");
    }

    @Test
    void underOnFailureTheLimitCountsTheRunsOfAllPods() {
        node.want(Workloads.job("backoffLimit: 1, parallelism: 2, completions: 2,", "OnFailure", ""));

        node.exit("job-0/app", 1);
        node.exit("job-1/app", 1);

        assertThat(node.runtime.runs).hasSize(3);
        assertThat(node.running()).isEmpty();
        assertThat(node.status("job-0", "/reason")).isEqualTo("BackoffLimitExceeded");
        assertThat(outcome()).isEqualTo("Failed BackoffLimitExceeded");
    }

    @Test
    void aFailurePolicyIgnoresSomeCodesAndEndsTheJobForOthers() {
        node.want(Workloads.job("""
                backoffLimit: 0, podFailurePolicy: {rules: [
                  {action: Ignore, onExitCodes: {operator: In, values: [7]}},
                  {action: Ignore, onPodConditions: [{type: DisruptionTarget}]},
                  {action: FailJob, onExitCodes: {containerName: app, operator: NotIn, values: [1]}}]},"""));

        node.exit("job-0/app", 7);
        node.advanceSeconds(10);
        node.reboot();
        node.advanceSeconds(60);
        node.exit("job-0-2/app", 42);

        assertThat(outcome()).isEqualTo("Failed PodFailurePolicy");
        assertThat(status("/conditions/1/message")).endsWith("exit code 42 matching FailJob rule at index 2");
    }

    @ParameterizedTest
    @CsvSource({"'', FailedIndexes, 1-2", "'maxFailedIndexes: 0,', MaxFailedIndexesExceeded, 1"})
    void anIndexHasABackOffLimitOfItsOwn(String fields, String reason, String completed) {
        node.want(Workloads.job(INDEXED + "backoffLimitPerIndex: 1," + fields));

        node.exit("job-1/app", 0);
        node.exit("job-0/app", 1);
        node.advanceSeconds(10);
        node.exit("job-0-1/app", 1);
        node.runtime.running().forEach(run -> run.exit(0));
        node.settle();

        assertThat(outcome()).isEqualTo("Failed " + reason);
        assertThat(status("/failedIndexes")).isEqualTo("0");
        assertThat(status("/completedIndexes")).isEqualTo(completed);
    }

    @Test
    void aSuccessPolicyStopsTheRest() {
        node.want(Workloads.job(INDEXED + "successPolicy: {rules: [{succeededIndexes: '0'}]},"));

        node.exit("job-1/app", 0);
        assertThat(node.running()).hasSize(2);
        node.exit("job-0/app", 0);

        assertThat(node.running()).isEmpty();
        assertThat(outcome()).isEqualTo("Complete SuccessPolicy");
    }

    @Test
    void aWorkQueueStartsNothingAfterItsFirstSuccess() {
        node.want(Workloads.job("parallelism: 2,"));

        node.exit("job-0/app", 0);
        node.exit("job-1/app", 1);
        node.advanceSeconds(60);

        assertThat(node.runtime.runs).hasSize(2);
        assertThat(outcome()).isEqualTo("Complete CompletionsReached");
    }

    @Test
    void theDeadlineBeginsAgainAfterASuspension() {
        node.want(Workloads.job("activeDeadlineSeconds: 30,"));
        node.advanceSeconds(20);
        node.want(Workloads.job("activeDeadlineSeconds: 30, suspend: true,"));
        node.advanceSeconds(60);
        assertThat(node.podNames()).isEmpty();

        node.want(Workloads.job("activeDeadlineSeconds: 30,"));
        node.advanceSeconds(29);
        assertThat(node.running()).containsExactly("job-0/app");
        node.advanceSeconds(1);

        assertThat(node.status("job-0", "/reason")).isEqualTo("DeadlineExceeded");
        assertThat(outcome()).isEqualTo("Failed DeadlineExceeded");
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "ttlSecondsAfterFinished: 5,"})
    void finishedWorkRunsAgainOnlyForANewSpec(String fields) {
        node.want(Workloads.job(fields));
        node.exit("job-0/app", 0);
        node.advanceSeconds(5);
        assertThat(node.podNames()).hasSize(fields.isEmpty() ? 1 : 0);

        node.want(Workloads.job(fields, "Never", "resources: {limits: {memory: 64Mi}},"));
        node.restartAgent();
        node.reboot();
        node.advanceSeconds(60);
        assertThat(node.runtime.runs).hasSize(1);

        node.want(Workloads.job(fields, "Never", "args: [more],"));
        assertThat(node.running()).containsExactly("job-0/app");
    }

    @Test
    void aLongJobKeepsFewPodsAndNoneGoesBeforeItsCountIsStored() {
        node.want(Workloads.job("completions: 70,"));
        node.store.full = true;
        IntStream.range(0, 60).forEach(index -> node.exit("job-" + index + "/app", 0));
        assertThat(node.podNames()).hasSize(61);

        node.store.full = false;
        node.advanceSeconds(10);
        node.restartAgent();

        assertThat(node.podNames()).hasSize(51);
        assertThat(status("/succeeded")).isEqualTo("60");
    }
}
