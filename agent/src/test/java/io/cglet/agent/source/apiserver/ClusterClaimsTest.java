package io.cglet.agent.source.apiserver;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;

import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.model.api.AllocatedClaim;
import io.cglet.agent.model.api.Pod;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ClusterClaimsTest {
    private static final Pod POD = Pod.of((ObjectNode) FakeApi.json("""
            {metadata: {name: p, namespace: team, uid: pod}, spec: {resourceClaims: [{name: own, resourceClaimTemplateName: t}],
             containers: [{name: a, resources: {claims: [{name: own}]}}, {name: b, resources: {claims: [{name: own, request: small}]}}]}}"""));
    private static final String KNOWN =
            "{metadata: {uid: pod}, status: {resourceClaimStatuses: [{name: own, resourceClaimName: p-own}]}}";
    private static final String CLAIM = """
            {metadata: {uid: claim, ownerReferences: [{uid: pod, controller: true}]},
             status: {allocation: {devices: {results: [{driver: one}, {driver: two}, {driver: one}]}}, reservedFor: [{uid: pod}]}}""";

    private final FakeApi api = new FakeApi();
    private final ClusterClaims claims = new ClusterClaims(api, "node");

    @Test
    void findsTheClaimsThatWereMadeFromATemplateAndForAnExtendedResource() {
        api.answers.addAll(List.of(
                KNOWN.replace(
                        "status: {",
                        "status: {extendedResourceClaimStatus: {resourceClaimName: p-ext,"
                                + " requestMappings: [{containerName: a, resourceName: example.com/gpu, requestName: r0}]}, "),
                CLAIM,
                CLAIM));

        assertThat(claims.of(POD).join())
                .map(AllocatedClaim::drivers, AllocatedClaim::uses)
                .containsExactly(
                        tuple(
                                List.of("one", "two"),
                                List.of(
                                        new AllocatedClaim.Use("a", "claim:own", ""),
                                        new AllocatedClaim.Use("b", "claim:own/small", "small"))),
                        tuple(List.of("one", "two"), List.of(new AllocatedClaim.Use("a", "example.com/gpu", "r0"))));
        assertThat(api.requests).contains("GET /apis/resource.k8s.io/v1/namespaces/team/resourceclaims/p-own");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            {metadata: {uid: pod}      | {metadata: {uid: other}      | another pod of this name
            name: own                  | name: other                  | has not been made from its template yet
            pod, controller            | other, controller            | was not made for this pod
            allocation                 | other                        | is not allocated
            reservedFor: [{uid: pod    | reservedFor: [{uid: other    | is not reserved for this pod
            """)
    void aClaimThatIsNotThePodsIsNotPrepared(String right, String wrong, String message) {
        api.answers.addAll(List.of(KNOWN.replace(right, wrong), CLAIM.replace(right, wrong)));

        assertThatThrownBy(claims.of(POD)::join).hasMessageContaining(message);
    }

    @Test
    void deletesOnlyOneDriversSlicesOfThisNodeAndAnOlderClusterHasNone() {
        api.answers.addAll(List.of("{}", FakeApi.failure(404, 0)));

        claims.deleteSlices("gpu.example.com").join();

        assertThat(api.requests)
                .containsExactly(
                        "DELETE /apis/resource.k8s.io/v1/resourceslices?fieldSelector=spec.nodeName%3Dnode%2Cspec.driver%3Dgpu.example.com");
        assertThat(claims.publishers().join()).isEmpty();
    }
}
