package io.cglet.agent.pods;

import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.agent.base.Refusal;
import io.cglet.agent.model.api.Policies;
import io.cglet.agent.model.api.Workload;
import io.cglet.agent.policy.lifecycle.DesiredPod;
import io.cglet.agent.source.DesiredState;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class RolloutTest {
    private static final Workload.Id WEB = Workloads.id(Workload.Kind.DEPLOYMENT, "web");

    private final TestNode node = new TestNode();

    private static String deployment(String fields, String version) {
        return Workloads.replicas("Deployment", fields, version);
    }

    private void settle(String... manifests) {
        node.want(manifests);
        node.advanceSeconds(60);
    }

    /** Each running pod with its version. */
    private String versions() {
        return node.runtime.running().stream()
                .map(run -> run.id().pod().name() + "="
                        + run.launch.invocation().argv().get(0))
                .sorted()
                .collect(Collectors.joining(" "));
    }

    private String progress() {
        return node.workload("Deployment", "web")
                .at("/status/conditions/1/reason")
                .asText();
    }

    @Test
    void aRolloutSurgesAndEndsWithTheSameNames() {
        settle(deployment("replicas: 2,", "v1"));

        node.want(deployment("replicas: 2,", "v2"));
        assertThat(versions()).isEqualTo("web-0=v1 web-1=v1 web-2=v2");
        node.advanceSeconds(4);
        assertThat(versions()).isEqualTo("web-0=v1 web-1=v2 web-2=v2");
        node.advanceSeconds(20);

        assertThat(versions()).isEqualTo("web-0=v2 web-1=v2");
        assertThat(progress()).isEqualTo("NewReplicaSetAvailable");
        assertThat(node.get("web-0").at("/metadata/ownerReferences/0/uid"))
                .isEqualTo(node.workload("Deployment", "web").at("/metadata/uid"));
    }

    @Test
    void aBadVersionStallsThroughARebootAndTheOldFileRecovers() {
        String fields = "replicas: 4, progressDeadlineSeconds: 100,";
        settle(deployment(fields, "v1"));

        settle(deployment(fields, "bad"));
        assertThat(progress()).isEqualTo("ReplicaSetUpdated");
        node.reboot();
        node.advanceSeconds(60);
        assertThat(versions()).isEqualTo("web-0=v1 web-1=v1 web-2=v1 web-3=bad web-4=bad");
        assertThat(progress()).isEqualTo("ProgressDeadlineExceeded");

        FakeRun untouched = node.run("web-0/app");
        settle(deployment(fields, "v1"));
        assertThat(versions()).isEqualTo("web-0=v1 web-1=v1 web-2=v1 web-3=v1");
        assertThat(node.run("web-0/app")).isSameAs(untouched);
        assertThat(progress()).isEqualTo("NewReplicaSetAvailable");
    }

    @Test
    void minReadySecondsHoldsTheNextStep() {
        settle(deployment("minReadySeconds: 20,", "v1"));

        node.want(deployment("minReadySeconds: 20,", "v2"));
        node.advanceSeconds(22);
        assertThat(versions()).isEqualTo("web-0=v1 web-1=v2");
        node.advanceSeconds(3);
        assertThat(versions()).isEqualTo("web-0=v2 web-1=v2");
    }

    @Test
    void recreateStartsNothingUntilAllOldPodsHaveGone() {
        String fields = "replicas: 2, strategy: {type: Recreate},";
        settle(deployment(fields, "stubborn"));

        node.want(deployment(fields, "v2"));
        node.exit("web-0/app", 0);
        assertThat(versions()).isEqualTo("web-1=stubborn");
        node.exit("web-1/app", 0);
        assertThat(versions()).isEqualTo("web-0=v2 web-1=v2");
    }

    @Test
    void aPausedDeploymentScalesWithItsOldTemplate() {
        settle(deployment("", "v1"));

        settle(deployment("replicas: 2, paused: true,", "v2"));
        assertThat(versions()).isEqualTo("web-0=v1 web-1=v1");
        settle(deployment("replicas: 2,", "v2"));
        assertThat(versions()).isEqualTo("web-0=v2 web-1=v2");
    }

    @Test
    void resourcesAndCgletAnnotationsChangeInPlaceAndOtherAnnotationsRoll() {
        UnaryOperator<String> sized =
                cpu -> Workloads.replicas("Deployment", "", "v1", "resources: {requests: {cpu: " + cpu + "}},");
        settle(sized.apply("100m"));
        FakeRun first = node.run("web-0/app");

        settle(sized.apply("200m").replace("{labels:", "{annotations: {cglet/pids: '9'}, labels:"));
        assertThat(node.run("web-0/app")).isSameAs(first);
        assertThat(node.status("web-0", "/containerStatuses/0/resources/requests/cpu"))
                .isEqualTo("200m");
        assertThat(node.get("web-0").at("/metadata/annotations").has("cglet/pids"))
                .isTrue();

        settle(sized.apply("200m").replace("{labels:", "{annotations: {checksum/config: b}, labels:"));
        assertThat(node.run("web-0/app")).isNotSameAs(first);
    }

    @Test
    void aPodThatHoldsAPortOfTheMachineIsReplacedWithoutSurge() {
        settle(Workloads.replicas("Deployment", "", "v1", "ports: [{containerPort: 80}],"));

        node.want(Workloads.replicas("Deployment", "", "v2", "ports: [{containerPort: 80}],"));

        assertThat(versions()).isEqualTo("web-0=v2");
    }

    @ParameterizedTest
    @ValueSource(strings = {"Recreate", "Pod"})
    void nothingIsStoppedUntilTheImageIsThere(String how) {
        FakeImages images = node.stubbedImages();
        images.missing.add("v2");
        node.restartAgent();
        UnaryOperator<String> manifest = version -> how.equals("Pod")
                ? TestNode.pod("web-0", "containers: [{name: app, image: %1$s, command: [%1$s]}]".formatted(version))
                : Workloads.replicas("Deployment", "strategy: {type: Recreate},", version, "image: " + version + ",");
        settle(manifest.apply("v1"));

        settle(manifest.apply("v2"));
        node.restartAgent();
        assertThat(versions()).isEqualTo("web-0=v1");
        assertThat(node.messages("Failed")).first().asString().contains("nothing is stopped", "Failed to pull");

        images.missing.clear();
        node.advanceSeconds(10);
        assertThat(versions()).isEqualTo("web-0=v2");
    }

    @Test
    void nothingIsStoppedForATemplateThatTheNodeWouldRefuse() {
        settle(deployment("strategy: {type: Recreate},", "v1"));

        settle(deployment("strategy: {type: Recreate},", "v2")
                .replace("{containers:", "{hostUsers: false, containers:"));

        assertThat(versions()).isEqualTo("web-0=v1");
        assertThat(node.messages("InvalidManifest")).singleElement().asString().contains("hostUsers");
    }

    @Test
    void aStatefulSetStartsUpdatesAndStopsInOrder() {
        node.want(Workloads.replicas("StatefulSet", "replicas: 3, serviceName: db,", "v1"));
        assertThat(versions()).isEqualTo("web-0=v1");
        node.advanceSeconds(60);
        assertThat(node.get("web-2").at("/spec/subdomain").asText()).isEqualTo("db");
        assertThat(node.get("web-2")
                        .at("/metadata/labels")
                        .path("apps.kubernetes.io/pod-index")
                        .asText())
                .isEqualTo("2");
        node.runtime.journal.clear();

        settle(Workloads.replicas(
                "StatefulSet", "replicas: 3, updateStrategy: {rollingUpdate: {partition: 1}},", "v2"));
        assertThat(node.reconciler.workloads().deleteOwnedPod(TestNode.key("web-0")))
                .isPresent();
        node.advanceSeconds(10);
        assertThat(versions()).isEqualTo("web-0=v1 web-1=v2 web-2=v2");
        settle(Workloads.replicas("StatefulSet", "replicas: 0,", "v2"));

        assertThat(node.runtime.journal)
                .filteredOn(it -> it.contains("TERM "))
                .map(it -> it.replaceAll("\\D", ""))
                .containsExactly("2", "1", "0", "2", "1", "0");
    }

    @Test
    void aStatefulSetRecoversThoughItsGoodReplicaNeedsTheBadOne() {
        settle(Workloads.replicas("StatefulSet", "replicas: 2, podManagementPolicy: Parallel,", "v1"));
        settle(Workloads.replicas("StatefulSet", "replicas: 2, podManagementPolicy: Parallel,", "bad"));
        node.answers.put("true", Outcome.failed("no quorum"));
        node.advanceSeconds(10);

        node.want(Workloads.replicas("StatefulSet", "replicas: 2, podManagementPolicy: Parallel,", "v1"));
        node.advanceSeconds(10);

        assertThat(versions()).isEqualTo("web-0=v1 web-1=v1");
    }

    @Test
    void aLostStateReplacesNoPodOfARestartedWorkload() throws Refusal {
        settle(deployment("", "v1"));
        CompletableFuture<?> stored = node.reconciler.workloads().restart(WEB);
        node.advanceSeconds(20);
        assertThat(stored).isCompleted();
        FakeRun run = node.run("web-0/app");

        node.workloads.files.clear();
        node.restartAgent();
        node.advanceSeconds(20);

        assertThat(node.runtime.running()).containsExactly(run);
    }

    @Test
    void twoManifestsOfOneWorkloadLeaveItAsItIs() {
        settle(deployment("strategy: {type: Recreate},", "v1"));
        String refused = deployment("strategy: {type: Recreate},", "v2")
                .replace("{containers:", "{hostUsers: false, containers:");
        settle(refused);

        node.offer(DesiredState.of(
                Stream.of(refused, deployment("", "v3"))
                        .map(it -> TestNode.desire(it).snapshot().workloads().get(0))
                        .toList(),
                Policies.NONE));
        node.advanceSeconds(60);

        assertThat(versions()).isEqualTo("web-0=v1");
    }

    @Test
    void aStatefulSetRecoversFromABadVersionByItself() {
        settle(Workloads.replicas("StatefulSet", "replicas: 2,", "v1"));
        settle(Workloads.replicas("StatefulSet", "replicas: 2,", "bad"));
        assertThat(versions()).isEqualTo("web-0=v1 web-1=bad");

        settle(Workloads.replicas("StatefulSet", "replicas: 2,", "v1"));

        assertThat(versions()).isEqualTo("web-0=v1 web-1=v1");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            ReplicaSet  | ''                                | web-0
            StatefulSet | 'updateStrategy: {type: OnDelete},' | web-0
            DaemonSet   | 'updateStrategy: {type: OnDelete},' | web
            """)
    void somePodsFollowTheirTemplateOnlyWhenDeleted(String kind, String fields, String pod) {
        settle(Workloads.replicas(kind, fields, "v1"));
        settle(Workloads.replicas(kind, fields, "v2"));
        assertThat(versions()).isEqualTo(pod + "=v1");

        assertThat(node.reconciler.workloads().deleteOwnedPod(TestNode.key(pod)))
                .isPresent();
        node.settle();

        assertThat(versions()).isEqualTo(pod + "=v2");
    }

    @Test
    void aStopOutlastsARebootAndARestartReplacesThePods() throws Refusal {
        settle(deployment("", "v1"));

        CompletableFuture<?> stored = node.reconciler.workloads().setStopped(WEB, true);
        node.settle();
        assertThat(stored).isCompleted();
        node.reboot();
        node.advanceSeconds(10);
        assertThat(node.podNames()).isEmpty();

        stored = node.reconciler.workloads().setStopped(WEB, false);
        node.advanceSeconds(10);
        FakeRun first = node.run("web-0/app");
        stored = stored.thenCombine(node.reconciler.workloads().restart(WEB), (one, other) -> other);
        node.advanceSeconds(20);
        assertThat(stored).isCompleted();
        assertThat(node.podNames()).containsExactly("web-0");
        assertThat(node.run("web-0/app")).isNotSameAs(first);
    }

    @Test
    void aReplicaOfTheFirstReleaseIsAdoptedAsItIs() {
        String manifest = Workloads.replicas("StatefulSet", "serviceName: db,", "v1");
        DesiredPod old = TestNode.desire(manifest).pods().get(TestNode.key("web-0"));
        node.offer(DesiredState.of(List.of(Workload.of(old.pod(), old.origin())), Policies.NONE));
        node.advanceSeconds(10);
        FakeRun run = node.run("web-0/app");
        node.killAgent();
        node.store.files.replaceAll((uid, stored) -> new PodCheckpoints.Stored(
                stored.bootId(), stored.pod().withDesired(stored.pod().desired().edited(old, old.pod()))));

        node.desired = TestNode.desire(manifest);
        node.startAgent();
        node.advanceSeconds(60);

        assertThat(node.run("web-0/app")).isSameAs(run);
        assertThat(node.workload("StatefulSet", "web")
                        .at("/status/updatedReplicas")
                        .asInt())
                .isOne();
    }

    @Test
    void aClaimIsInUseUntilTheContainerThatMountedItHasEnded() {
        UnaryOperator<String> using = claim -> TestNode.pod(
                "web",
                "volumes: [{name: v, persistentVolumeClaim: {claimName: " + claim
                        + "}}], containers: [{name: app, command: [stubborn], volumeMounts: [{name: v, mountPath: /v}]}]");
        node.want(using.apply("old"));

        node.want(using.apply("new"));
        assertThat(node.reconciler.workloads().claimUsers().get(TestNode.key("old")))
                .containsExactly("web");
        node.exit("web/app", 0);

        assertThat(node.reconciler.workloads().claimUsers()).containsOnlyKeys(TestNode.key("new"));
        assertThat(node.reconciler.workloads().claimUsers().get(TestNode.key("new")))
                .containsExactly("web");
    }

    @Test
    void aSurgePodDoesNotTakeTheNameOfAnotherWorkload() {
        String other = TestNode.pod("web-1", "containers: [{name: app, command: [other]}]");
        settle(deployment("", "v1"), other);

        settle(deployment("", "v2"), other);

        assertThat(versions()).isEqualTo("web-0=v1 web-1=other");
        assertThat(node.messages("FailedCreate")).singleElement().asString().contains("pod/web-1 has that name");
    }
}
