package io.cglet.agent.model.manifest;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.ResourcePolicy;
import io.cglet.agent.model.api.Workload;
import io.cglet.agent.model.config.ImageConfig;
import io.cglet.agent.model.document.Problem;
import io.cglet.agent.runtime.Support;
import io.cglet.agent.runtime.cri.CriSupport;
import io.cglet.agent.runtime.host.HostRuntime;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;
import org.junit.platform.commons.support.ReflectionSupport;

/**
 * What cglet makes of one document.
 *
 * @param typed the values of the records in {@code model.api}, which are all that runtimes, managers and controllers read
 * @param hostRefusals for a host pod, with those that apply to any
 */
record FieldOutcome(Object typed, List<String> hostRefusals, List<String> criRefusals) {
    static FieldOutcome of(String kind, ObjectNode document) {
        Optional<Workload> workload = Workload.Kind.named(kind).map(it -> workload(it, document));
        Object typed = workload.map(FieldOutcome::viewsOf).orElseGet(() -> recordOf(kind, document));
        List<String> common =
                Stream.concat(readerRefusals(kind, document), ownRefusal(typed)).toList();
        Function<Function<Pod, Support>, List<String>> refusals = runtime -> Stream.concat(
                        common.stream(),
                        workload.stream().flatMap(it -> runtime.apply(it.template()).refusals().stream()))
                .toList();
        return new FieldOutcome(
                valuesIn(typed),
                refusals.apply(HostRuntime::supportAsRoot),
                refusals.apply(pod -> CriSupport.of(pod, ImageConfig.DEFAULTS)));
    }

    private static Workload workload(Workload.Kind kind, ObjectNode document) {
        String template = switch (kind) {
            case POD -> "";
            case CRON_JOB -> "/spec/jobTemplate/spec/template";
            default -> "/spec/template";
        };
        return new Workload(kind, Pod.of(document.deepCopy().withObject(template)), document, "-", 0);
    }

    private static Object viewsOf(Workload workload) {
        return List.of(
                workload.template().metadata(),
                workload.template().spec(),
                workload.kind().isBatch() ? workload.jobSpec() : workload.replicaSpec(),
                workload.kind() == Workload.Kind.CRON_JOB ? workload.cronJobSpec() : "");
    }

    /** Each other kind is a record of its own name, with a method {@code of(JsonNode)}. */
    private static Object recordOf(String kind, JsonNode document) {
        try {
            return Class.forName(Pod.class.getPackageName() + "." + kind)
                    .getMethod("of", JsonNode.class)
                    .invoke(null, document);
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(kind + ".of cannot read " + document, e);
        }
    }

    /** A kind that is accepted with a warning, and then not used, has the cause in a component of this name. */
    private static Stream<String> ownRefusal(Object typed) {
        return ReflectionSupport.findMethod(typed.getClass(), "refusal").stream()
                .flatMap(method -> ((Optional<?>) ReflectionSupport.invokeMethod(method, typed)).stream())
                .map(String::valueOf);
    }

    /** An error that names cglet is its own. The others are the API server's. */
    private static Stream<String> readerRefusals(String kind, ObjectNode document) {
        ObjectNode whole = document.deepCopy()
                .put("kind", kind)
                .put(
                        "apiVersion",
                        Workload.Kind.named(kind)
                                .map(Workload.Kind::apiVersion)
                                .orElse(kind.equals(ResourcePolicy.KIND) ? ResourcePolicy.API_VERSION : "v1"));
        return new ManifestReader(false)
                .read("-", whole.toString().getBytes(UTF_8)).problems().stream()
                        .filter(Problem::isError)
                        .map(Problem::toString)
                        .filter(text -> text.contains("cglet"));
    }

    /** Leaves out raw JSON, which has every field whether or not anything reads it. */
    private static Object valuesIn(Object value) {
        if (value instanceof Record) {
            return Stream.of(value.getClass().getRecordComponents())
                    .map(it -> valuesIn(ReflectionSupport.invokeMethod(it.getAccessor(), value)))
                    .toList();
        }
        if (value instanceof List<?> list) {
            return list.stream().map(FieldOutcome::valuesIn).toList();
        }
        return value instanceof JsonNode ? "" : value;
    }
}
