package io.cglet.agent.model.manifest;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Holds fields.txt to the code, by setting each field in a document and seeing what cglet makes of that. */
class FieldBehaviourTest {
    private static final Map<String, List<List<SchemaTypes.Member>>> PATHS = FieldTable.paths();

    /** The reader acts on these before there is a record. {@link ManifestReaderTest} shows how. */
    private static final Pattern READERS_OWN =
            Pattern.compile("List\\..*|.*\\.(apiVersion|kind|metadata|generateName)");

    private static List<List<SchemaTypes.Member>> pathsTo(FieldTable.Entry entry) {
        // A template is read as a Pod is, so the shortest ways show all.
        return PATHS.getOrDefault(entry.field(), List.of()).stream()
                .filter(path -> path.stream().noneMatch(step -> step.owner().equals("PodTemplateSpec"))
                        || entry.field().startsWith("PodTemplateSpec."))
                .filter(path -> !path.get(0).owner().equals("List"))
                .toList();
    }

    private static SchemaTypes.Member last(List<SchemaTypes.Member> path) {
        return path.get(path.size() - 1);
    }

    private static FieldOutcome outcome(List<SchemaTypes.Member> path, Optional<JsonNode> value) {
        return FieldOutcome.of(path.get(0).owner(), FieldSamples.document(path, value));
    }

    /** With each of its values, and without it. */
    private static Stream<FieldOutcome> outcomes(List<SchemaTypes.Member> path) {
        Stream<Optional<JsonNode>> absent = last(path).required() ? Stream.empty() : Stream.of(Optional.empty());
        return Stream.concat(absent, FieldSamples.valuesOf(last(path)).stream().map(Optional::of))
                .map(value -> outcome(path, value));
    }

    /** Whether it makes a difference, or a field below it does. */
    private static boolean matters(List<SchemaTypes.Member> path) {
        return outcomes(path).distinct().limit(2).count() > 1
                || SchemaTypes.membersOf(last(path).element()).stream()
                        .anyMatch(below -> matters(
                                Stream.concat(path.stream(), Stream.of(below)).toList()));
    }

    @Test
    void whatIsActedOnReachesARecordOrDecidesARefusal() {
        assertThat(FieldTable.entries())
                .filteredOn(
                        it -> it.isActedOn() && !READERS_OWN.matcher(it.field()).matches())
                .filteredOn(it -> pathsTo(it).stream().noneMatch(FieldBehaviourTest::matters))
                .as("fields that are said to be acted on, and are dropped")
                .isEmpty();
    }

    @Test
    void whatHasNoEffectReachesNoRecord() {
        assertThat(FieldTable.entries())
                .filteredOn(it -> it.host() == FieldTable.Sort.NO_EFFECT
                        && it.cri() == FieldTable.Sort.NO_EFFECT
                        && it.value().isEmpty())
                .filteredOn(it -> pathsTo(it).stream()
                        .anyMatch(path -> outcomes(path)
                                        .map(FieldOutcome::typed)
                                        .distinct()
                                        .count()
                                > 1))
                .as("fields that are said to have no effect, and are read")
                .isEmpty();
    }

    @Test
    void eachRuntimeRefusesByNameWhatTheTableSaysAndNothingElse() {
        List<String> untrue = new ArrayList<>();
        for (FieldTable.Entry entry : FieldTable.entries()) {
            if (!READERS_OWN.matcher(entry.field()).matches()) {
                if (!holds(entry, entry.host(), FieldOutcome::hostRefusals)) {
                    untrue.add(entry + " for host pods");
                }
                if (!holds(entry, entry.cri(), FieldOutcome::criRefusals)) {
                    untrue.add(entry + " for pods from images");
                }
            }
        }

        assertThat(untrue).isEmpty();
    }

    private static boolean holds(
            FieldTable.Entry entry, FieldTable.Sort sort, Function<FieldOutcome, List<String>> runtime) {
        return pathsTo(entry).stream().anyMatch(path -> {
            JsonNode value = entry.value()
                    .map(FieldSamples::valueOf)
                    .orElseGet(() -> FieldSamples.valuesOf(last(path)).get(0));
            List<String> refusals = runtime.apply(outcome(path, Optional.of(value)));
            return sort == FieldTable.Sort.REFUSED
                    ? refusals.stream().anyMatch(text -> text.contains(refusedAs(path)))
                    : refusals.isEmpty();
        });
    }

    /** The first field on the way that a runtime refuses. */
    private static String refusedAs(List<SchemaTypes.Member> path) {
        return path.stream()
                .filter(step ->
                        FieldTable.entriesOf(step).stream().anyMatch(it -> it.host() == FieldTable.Sort.REFUSED))
                .findFirst()
                .orElse(last(path))
                .name();
    }
}
