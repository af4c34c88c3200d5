package io.cglet.agent.source.apiserver;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.MissingNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What a status write does to the extended resources and addresses of others. */
class SharedStatusTest {
    private static JsonNode node(String own, String status) {
        String annotations = own == null ? "" : SharedStatus.OWN + ": '" + own + "'";
        return FakeApi.json("{metadata: {annotations: {%s}}, status: {nodeInfo: {kubeletVersion: v1}, %s}}"
                .formatted(annotations, status));
    }

    private static JsonNode patch(String wanted, JsonNode there) {
        ObjectNode patch = (ObjectNode) FakeApi.json("{status: {" + wanted + "}}");
        new SharedStatus(patch.deepCopy(), there).mergeInto(patch);
        return patch;
    }

    @Test
    void othersResourcesStayAndBecomeAllocatableAndOnlyItsOwnAreWithdrawn() {
        String wanted = "capacity: {cpu: '2', a.test/own: '1'}, allocatable: {cpu: '1', a.test/own: '1'}";
        JsonNode there = node("a.test/dropped", """
                capacity: {cpu: '2', hugepages-2Mi: '0', a.test/dropped: '1', b.test/theirs: '4'},
                allocatable: {cpu: '1', a.test/dropped: '1', b.test/gone: '1'}""");

        assertThat(new SharedStatus(node("", wanted), there).isStale()).isTrue();
        assertThat(patch(wanted, there)).isEqualTo(FakeApi.json("""
                {metadata: {annotations: {cglet/own-status: a.test/own}}, status: {
                 capacity: {cpu: '2', a.test/own: '1', hugepages-2Mi: null, a.test/dropped: null},
                 allocatable: {cpu: '1', a.test/own: '1', b.test/theirs: '4', a.test/dropped: null, b.test/gone: null}}}"""));
    }

    @Test
    void whatAKubeletsDevicePluginsAnnouncedIsSetToZero() {
        JsonNode patch = patch("", node(null, "capacity: {a.test/gpu: '1'}, allocatable: {a.test/gpu: '1'}"));

        assertThat(patch.path("status"))
                .isEqualTo(FakeApi.json("{capacity: {a.test/gpu: '0'}, allocatable: {a.test/gpu: '0'}}"));
    }

    private static String addresses(String words) {
        return Stream.of(words.split(" "))
                .map(it -> "{type: " + it.replace("=", ", address: ") + "}")
                .collect(Collectors.joining(", ", "addresses: [", "]"));
    }

    /** cglet's own address is Internal=a, and an empty last column stands for no change. */
    @ParameterizedTest
    @CsvSource({
        "Internal=a, External=x Internal=a Internal=y,",
        "Internal=old, Internal=old Internal=y External=x, Internal=a Internal=y External=x",
        "Internal=a, Internal=cloud External=x,",
        "Internal=a, External=x, Internal=a External=x",
        ", Internal=kubelets External=x, Internal=a External=x"
    })
    void othersAddressesStay(String before, String there, String after) {
        String wanted = addresses("Internal=a");
        JsonNode known = node(before, addresses(there));

        JsonNode list = patch(wanted, known).at("/status/addresses");

        assertThat(new SharedStatus(node("", wanted), known).isStale()).isEqualTo(after != null);
        assertThat(list)
                .isEqualTo(
                        after == null
                                ? MissingNode.getInstance()
                                : FakeApi.json(addresses(after).replace("]", ", {$patch: replace}]"))
                                        .path("addresses"));
    }
}
