package io.cglet.agent.report.events;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.model.api.ResourcePolicy;
import io.cglet.agent.model.api.Workload;
import io.cglet.cgroupfs.time.Moment;
import java.util.Optional;

/**
 * Something that happened {@code count} times, first and last at the given moments. It is stored as it stands.
 *
 * @param serial the same for every repeat
 * @param revision orders the latest occurrences of all events
 */
public record Event(
        long serial,
        long revision,
        Subject subject,
        boolean warning,
        String reason,
        String message,
        int count,
        Moment first,
        Moment last,
        Optional<OomKill> kill) {

    /** As a core/v1 Event. */
    public ObjectNode toJson(String nodeName) {
        ObjectNode event =
                JsonNodeFactory.instance.objectNode().put("apiVersion", "v1").put("kind", "Event");
        event.putObject("metadata")
                .put("name", subject.key().name() + "." + Long.toHexString(first.epochMillis() * 1_000_000 + serial))
                .put("namespace", subject.key().namespace())
                .put("creationTimestamp", ApiTime.format(first));
        kill.ifPresent(it -> it.annotate(event.withObjectProperty("metadata").putObject("annotations")));
        ObjectNode involved = event.putObject("involvedObject")
                .put(
                        "apiVersion",
                        Workload.Kind.named(subject.kind())
                                .map(Workload.Kind::apiVersion)
                                .orElse(subject.kind().equals(ResourcePolicy.KIND) ? ResourcePolicy.API_VERSION : "v1"))
                .put("kind", subject.kind())
                .put("name", subject.key().name());
        if (!subject.isNode()) {
            involved.put("namespace", subject.key().namespace()).put("uid", subject.uid());
        }
        if (!subject.container().isEmpty()) {
            String list = subject.initContainer() ? "initContainers" : "containers";
            involved.put("fieldPath", "spec." + list + "{" + subject.container() + "}");
        }
        event.putObject("source").put("component", "cglet").put("host", nodeName);
        return event.put("type", warning ? "Warning" : "Normal")
                .put("reason", reason)
                .put("message", message)
                .put("count", count)
                .put("firstTimestamp", ApiTime.format(first))
                .put("lastTimestamp", ApiTime.format(last));
    }
}
