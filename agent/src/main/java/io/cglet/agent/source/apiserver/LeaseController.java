package io.cglet.agent.source.apiserver;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.base.Futures;
import io.cglet.cgroupfs.time.Moment;
import java.io.IOException;
import java.time.Duration;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Optional;

/** Renews the node's Lease four times in its duration. It has a thread of its own and waits for nothing else of the agent's. */
final class LeaseController {
    private static final String LEASES = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases";
    private static final String WHAT = "renew the node's lease";

    /** The API server takes no other number of digits. */
    private static final DateTimeFormatter MICROS = DateTimeFormatter.ofPattern(
                    "uuuu-MM-dd'T'HH:mm:ss.SSSSSS'Z'", Locale.ROOT)
            .withZone(ZoneOffset.UTC);

    private final Reflector.Context context;
    private final String name;
    private final Duration duration;
    private final Reflector node;
    private final Runnable back;
    private final Retries retries = new Retries();
    private Optional<String> version = Optional.empty();
    private boolean failing;

    /** {@code back} runs at the first success after a failure. */
    LeaseController(Reflector.Context context, String name, Duration duration, Reflector node, Runnable back) {
        this.context = context;
        this.name = name;
        this.duration = duration;
        this.node = node;
        this.back = back;
    }

    void start() {
        context.worker().execute(this::renewAndGoOn);
    }

    private void renewAndGoOn() {
        Moment start = context.clock().now();
        Duration wait = duration.dividedBy(4);
        try {
            version = Optional.of(renew().at("/metadata/resourceVersion").asText());
            context.outages().over(WHAT);
            context.outages().answered();
            if (failing) {
                back.run();
            }
            failing = false;
            retries.reset();
        } catch (IOException e) {
            context.outages().report(WHAT, e);
            version = Optional.empty();
            // No later than it is due anyway, unless the server asks for that.
            wait = Collections.max(List.of(Collections.min(List.of(wait, retries.after(e))), ApiFailure.retryAfter(e)));
            failing = true;
        } finally {
            context.worker().later(wait.minus(context.clock().now().since(start)), this::renewAndGoOn);
        }
    }

    private JsonNode renew() throws IOException {
        String path = LEASES + "/" + Api.escape(name);
        ObjectNode lease = Api.object("coordination.k8s.io/v1", "Lease");
        ObjectNode metadata = lease.putObject("metadata").put("name", name);
        node.objects()
                .values()
                .forEach(it -> metadata.putArray("ownerReferences")
                        .add(Api.object("v1", "Node")
                                .put("name", name)
                                .put("uid", it.at("/metadata/uid").asText())));
        lease.putObject("spec")
                .put("holderIdentity", name)
                .put("leaseDurationSeconds", duration.toSeconds())
                .put("renewTime", MICROS.format(context.clock().now().wall()));
        try {
            metadata.put(
                    "resourceVersion",
                    version.isPresent()
                            ? version.get()
                            : send("GET", path, Optional.empty())
                                    .at("/metadata/resourceVersion")
                                    .asText());
        } catch (ApiFailure e) {
            if (e.code() == ApiFailure.NOT_FOUND) {
                return send("POST", LEASES, Optional.of(lease));
            }
            throw e;
        }
        return send("PUT", path, Optional.of(lease));
    }

    private JsonNode send(String method, String path, Optional<JsonNode> body) throws IOException {
        return Futures.get(context.api()
                .send(method, path, body, Collections.max(List.of(duration.dividedBy(4), Duration.ofSeconds(10)))));
    }
}
