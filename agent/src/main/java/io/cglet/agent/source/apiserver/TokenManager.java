package io.cglet.agent.source.apiserver;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.base.Failures;
import io.cglet.agent.base.Futures;
import io.cglet.agent.base.StatusReason;
import io.cglet.agent.model.api.Backing;
import io.cglet.agent.model.api.Grants;
import io.cglet.agent.model.api.InTreeVolumes;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.Volume;
import io.cglet.agent.model.api.VolumeProjection;
import io.cglet.agent.model.api.VolumeSource;
import io.cglet.cgroupfs.time.Clock;
import io.cglet.cgroupfs.time.Moment;
import java.io.IOException;
import java.time.Duration;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;

/** Gets each pod its service-account tokens, anew when 80% of their life is over, and the volumes behind its claims. */
final class TokenManager {
    private static final Duration CHECK = Duration.ofSeconds(5);
    private static final Duration LONGEST_USE = Duration.ofHours(24);

    /**
     * What one pod has got so far.
     *
     * @param complete whether that is all that it needs, however old
     * @param refusal why it never can have all
     * @param failure why the last try failed
     */
    record Issued(
            Map<String, String> tokens,
            Map<String, Backing> claims,
            boolean complete,
            Optional<StatusReason> refusal,
            Optional<String> failure) {}

    private record Token(String value, Moment renewAt) {}

    private static final class PodCredentials {
        final Map<String, Token> tokens = new HashMap<>();
        final Map<String, Backing> claims = new HashMap<>();
        final Retries retries = new Retries();
        Optional<StatusReason> refusal = Optional.empty();
        Optional<Moment> retryAt = Optional.empty();
        boolean complete;
    }

    private final Api api;
    private final Clock clock;
    private final Worker worker;
    private final Runnable changed;
    private final Map<String, PodCredentials> byUid = new HashMap<>();
    private final Map<String, Issued> issued = new ConcurrentHashMap<>();
    private volatile Map<String, Pod> pods = Map.of();

    TokenManager(Api api, Clock clock, Worker worker, Runnable changed) {
        this.api = api;
        this.clock = clock;
        this.worker = worker;
        this.changed = changed;
    }

    void start() {
        worker.later(CHECK, () -> {
            start();
            serveAll();
        });
    }

    /** By UID. */
    void follow(Map<String, Pod> next) {
        boolean hasNewPods = !pods.keySet().containsAll(next.keySet());
        pods = next;
        if (hasNewPods) {
            worker.execute(this::serveAll);
        }
    }

    /** Empty until it has been tried. */
    Optional<Issued> of(String uid) {
        return Optional.ofNullable(issued.get(uid));
    }

    private void serveAll() {
        Map<String, Pod> now = pods;
        byUid.keySet().retainAll(now.keySet());
        issued.keySet().retainAll(now.keySet());
        now.forEach((uid, pod) -> {
            PodCredentials held = byUid.computeIfAbsent(uid, any -> new PodCredentials());
            if (held.retryAt.filter(clock.now()::isBefore).isEmpty()) {
                Optional<String> failure = serve(pod, held);
                Map<String, String> tokens = held.tokens.entrySet().stream()
                        .collect(Collectors.toMap(
                                Map.Entry::getKey, it -> it.getValue().value()));
                Issued next = new Issued(tokens, Map.copyOf(held.claims), held.complete, held.refusal, failure);
                if (!next.equals(issued.put(uid, next))) {
                    changed.run();
                }
            }
        });
    }

    private Optional<String> serve(Pod pod, PodCredentials held) {
        try {
            for (Volume volume : pod.spec().volumes()) {
                for (VolumeProjection.Token desired : volume.projections(VolumeProjection.Token.class)) {
                    String key = Grants.tokenKey(volume.name(), desired.path());
                    Token old = held.tokens.get(key);
                    if (old == null || !clock.now().isBefore(old.renewAt())) {
                        held.tokens.put(key, token(pod, desired));
                    }
                }
                Optional<String> claim = volume.claim(pod.key()).map(VolumeSource.Claim::claimName);
                if (claim.isPresent() && !held.claims.containsKey(claim.get()) && held.refusal.isEmpty()) {
                    bind(pod, volume.source(), claim.get(), held);
                }
            }
            held.complete = true;
            held.retries.reset();
            return Optional.empty();
        } catch (IOException e) {
            Duration wait = held.retries.after(e);
            held.retryAt = Optional.of(clock.now().plus(wait));
            worker.later(wait.plusMillis(1), this::serveAll);
            return Optional.of(Failures.describe(e));
        }
    }

    static String accountPath(Pod pod) {
        return Api.path(
                "serviceaccounts",
                pod.key().namespace(),
                pod.spec().serviceAccountName().orElse("default"));
    }

    /** Returns the TokenRequest with its status. */
    static JsonNode request(Api api, Pod pod, Optional<String> audience, long seconds) throws IOException {
        return Futures.get(ask(api, pod, audience, seconds));
    }

    static CompletableFuture<JsonNode> ask(Api api, Pod pod, Optional<String> audience, long seconds) {
        ObjectNode request = Api.object("authentication.k8s.io/v1", "TokenRequest");
        ObjectNode spec = request.putObject("spec").put("expirationSeconds", seconds);
        spec.set(
                "boundObjectRef",
                Api.object("v1", "Pod")
                        .put("name", pod.key().name())
                        .put("uid", pod.clusterUid().orElseThrow()));
        audience.ifPresent(it -> spec.putArray("audiences").add(it));
        return api.send("POST", accountPath(pod) + "/token", Optional.of(request), Api.TIMEOUT);
    }

    private Token token(Pod pod, VolumeProjection.Token desired) throws IOException {
        JsonNode answer = request(api, pod, desired.audience(), desired.expirationSeconds());
        return new Token(
                answer.at("/status/token").asText(), clock.now().plus(useOf(answer, desired.expirationSeconds())));
    }

    /** How long a new token is used. The server may have shortened its life, and this machine's clock may differ from the server's. */
    static Duration useOf(JsonNode answer, long askedSeconds) {
        Duration life = Duration.ofSeconds(answer.at("/spec/expirationSeconds").asLong(askedSeconds));
        return Collections.min(List.of(life.dividedBy(5).multipliedBy(4), LONGEST_USE));
    }

    private void bind(Pod pod, VolumeSource source, String name, PodCredentials held) throws IOException {
        JsonNode claim = api.get(Api.path("persistentvolumeclaims", pod.key().namespace(), name));
        // Another pod and volume can add up to the same name.
        boolean isPods = claim.at("/metadata/ownerReferences")
                .valueStream()
                .anyMatch(it -> it.path("controller").asBoolean()
                        && pod.clusterUid().equals(Optional.of(it.path("uid").asText())));
        if (source instanceof VolumeSource.Ephemeral && !isPods) {
            throw new IOException("the claim \"" + name + "\" was not created for this pod");
        }
        if (!claim.at("/status/phase").asText().equals("Bound")) {
            throw new IOException("the claim \"" + name + "\" is not bound");
        }
        String volume = claim.at("/spec/volumeName").asText();
        JsonNode object = api.get("/api/v1/persistentvolumes/" + Api.escape(volume));
        if (!object.at("/spec/claimRef/uid").equals(claim.at("/metadata/uid"))) {
            throw new IOException("the volume " + volume + " is bound to another claim than \"" + name + "\"");
        }
        List<String> modes = claim.at("/spec/accessModes")
                .valueStream()
                .map(JsonNode::asText)
                .toList();
        String kind = Backing.kindOf(object);
        Backing.of(object, "")
                .ifPresentOrElse(
                        backing -> held.claims.put(name, backing.claimedWith(modes)),
                        () -> held.refusal = Optional.of(new StatusReason(
                                "CannotEnforce",
                                "the volume of the claim \"" + name + "\" has spec." + kind + ": "
                                        + InTreeVolumes.refusal(kind))));
    }
}
