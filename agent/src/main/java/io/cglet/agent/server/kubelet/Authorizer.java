package io.cglet.agent.server.kubelet;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.model.config.ClusterConfig;
import io.cglet.agent.source.apiserver.Api;
import io.cglet.cgroupfs.time.Clock;
import io.cglet.cgroupfs.time.Moment;
import java.io.IOException;
import java.security.cert.CertificateException;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Predicate;
import javax.naming.NamingException;
import javax.naming.directory.Attribute;
import javax.naming.ldap.LdapName;
import javax.naming.ldap.Rdn;
import javax.net.ssl.X509TrustManager;

/** Finds out who calls and asks the API server whether they may, keeping its answers for as long as a kubelet does. Blocks. */
final class Authorizer {
    private static final int MOST_KEPT = 1024;

    private record Kept(JsonNode status, Moment until) {}

    private final Api api;
    private final String nodeName;
    private final Clock clock;

    /** By the request that was answered. */
    private final Map<JsonNode, Kept> answers = new LinkedHashMap<>();

    private volatile ClusterConfig.Webhooks webhooks = ClusterConfig.Webhooks.DEFAULTS;
    private volatile Optional<X509TrustManager> authority = Optional.empty();

    Authorizer(Api api, String nodeName, Clock clock) {
        this.api = api;
        this.nodeName = nodeName;
        this.clock = clock;
    }

    /** Forgets the API server's answers, which may have been kept for longer than they now are. */
    void use(ClusterConfig.Webhooks next) {
        synchronized (answers) {
            webhooks = next;
            answers.clear();
        }
    }

    void trust(Optional<X509TrustManager> next) {
        authority = next;
    }

    /** The handshake has checked it too, but a connection or a resumed session can outlast a certificate or its authority. */
    private boolean isTrusted(List<X509Certificate> chain) {
        Optional<X509TrustManager> current = authority;
        if (chain.isEmpty() || current.isEmpty()) {
            return false;
        }
        try {
            chain.get(0).checkValidity();
            current.get()
                    .checkClientTrusted(
                            chain.toArray(X509Certificate[]::new),
                            chain.get(0).getPublicKey().getAlgorithm());
            return true;
        } catch (CertificateException e) {
            return false;
        }
    }

    /** As the fields of a SubjectAccessReview. */
    Optional<ObjectNode> identify(List<X509Certificate> chain, Optional<String> token) throws IOException {
        if (isTrusted(chain)) {
            return Optional.of(ofSubject(chain.get(0))).filter(user -> user.has("user"));
        }
        if (token.isEmpty() || !webhooks.takesTokens()) {
            return Optional.empty();
        }
        ObjectNode review = Api.object("authentication.k8s.io/v1", "TokenReview");
        review.putObject("spec").put("token", token.get());
        JsonNode status = ask("/apis/authentication.k8s.io/v1/tokenreviews", review, any -> webhooks.identityLasts());
        if (!status.path("authenticated").asBoolean() || !(status.path("user") instanceof ObjectNode user)) {
            return Optional.empty();
        }
        return Optional.of(user.deepCopy()
                .retain("uid", "groups", "extra")
                .put("user", user.path("username").asText()));
    }

    private static ObjectNode ofSubject(X509Certificate certificate) throws IOException {
        ObjectNode user = JsonNodeFactory.instance.objectNode();
        ArrayNode groups = user.putArray("groups");
        try {
            for (Rdn part : new LdapName(certificate.getSubjectX500Principal().getName()).getRdns()) {
                // Go puts several organisations in one part.
                for (Attribute attribute : Collections.list(part.toAttributes().getAll())) {
                    List<String> values = Collections.list(attribute.getAll()).stream()
                            .map(String::valueOf)
                            .toList();
                    if (attribute.getID().equalsIgnoreCase("O")) {
                        values.forEach(groups::add);
                    } else if (attribute.getID().equalsIgnoreCase("CN")) {
                        user.put("user", values.get(0));
                    }
                }
            }
        } catch (NamingException e) {
            throw new IOException("cannot read the certificate's subject", e);
        }
        groups.add("system:authenticated");
        return user;
    }

    /** Any one of the subresources will do. */
    boolean may(ObjectNode user, String verb, List<String> subresources) throws IOException {
        for (String subresource : subresources) {
            ObjectNode review = Api.object("authorization.k8s.io/v1", "SubjectAccessReview");
            ObjectNode spec = review.putObject("spec").setAll(user);
            spec.putObject("resourceAttributes")
                    .put("verb", verb)
                    .put("version", "v1")
                    .put("resource", "nodes")
                    .put("subresource", subresource)
                    .put("name", nodeName);
            Predicate<JsonNode> allowed = status -> status.path("allowed").asBoolean();
            if (allowed.test(ask(
                    "/apis/authorization.k8s.io/v1/subjectaccessreviews",
                    review,
                    status -> allowed.test(status) ? webhooks.yesLasts() : webhooks.noLasts()))) {
                return true;
            }
        }
        return false;
    }

    private JsonNode ask(String path, ObjectNode review, Function<JsonNode, Duration> lasts) throws IOException {
        synchronized (answers) {
            Kept kept = answers.get(review);
            if (kept != null && clock.now().isBefore(kept.until())) {
                return kept.status();
            }
        }
        JsonNode status = api.write("POST", path, review).path("status");
        synchronized (answers) {
            answers.put(review, new Kept(status, clock.now().plus(lasts.apply(status))));
            if (answers.size() > MOST_KEPT) {
                answers.remove(answers.keySet().iterator().next());
            }
        }
        return status;
    }
}
