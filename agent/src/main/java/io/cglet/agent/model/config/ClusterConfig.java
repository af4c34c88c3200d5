package io.cglet.agent.model.config;

import io.cglet.agent.model.document.Field;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;

/**
 * The settings for being a Node.
 *
 * @param address where the HTTPS API listens; empty for the node's own
 * @param servingCertificate without one, the node signs its own
 * @param clientAuthority signs the certificates of those who may call the HTTPS API
 * @param mostReportedImages {@code nodeStatusMaxImages}, which is -1 for all
 * @param requestsServingCertificate {@code serverTLSBootstrap}
 */
public record ClusterConfig(
        Optional<String> address,
        int port,
        Optional<KeyPairFiles> servingCertificate,
        Optional<Path> clientAuthority,
        Webhooks webhooks,
        boolean rotatesCertificate,
        boolean allowsHostPods,
        List<String> ignoredPodFields,
        Duration lease,
        Duration statusReport,
        int mostReportedImages,
        Optional<String> providerId,
        boolean requestsServingCertificate,
        boolean externalCloudProvider,
        NodeRestrictions restrictions) {

    public static final ClusterConfig DEFAULTS = new ClusterConfig(
            Optional.empty(),
            10250,
            Optional.empty(),
            Optional.empty(),
            Webhooks.DEFAULTS,
            false,
            false,
            List.of(),
            Duration.ofSeconds(40),
            Duration.ofMinutes(5),
            50,
            Optional.empty(),
            false,
            false,
            NodeRestrictions.NONE);

    /** Both in PEM. */
    public record KeyPairFiles(Path certificate, Path key) {}

    /** Whether the API server is asked whose a bearer token is, and for how long its answers are kept. */
    public record Webhooks(boolean takesTokens, Duration identityLasts, Duration yesLasts, Duration noLasts) {
        public static final Webhooks DEFAULTS =
                new Webhooks(true, Duration.ofMinutes(2), Duration.ofMinutes(5), Duration.ofSeconds(30));

        static Webhooks read(Field authentication, Field authorization) {
            Field enabled = authentication.get("enabled");
            if (enabled.isPresent() && !enabled.isTrue() && !enabled.isFalse()) {
                enabled.error("must be true or false", "");
            }
            return new Webhooks(
                    !enabled.isFalse(),
                    lasts(authentication.get("cacheTTL"), DEFAULTS.identityLasts),
                    lasts(authorization.get("cacheAuthorizedTTL"), DEFAULTS.yesLasts),
                    lasts(authorization.get("cacheUnauthorizedTTL"), DEFAULTS.noLasts));
        }

        /** As in the kubelet, zero is the default. */
        private static Duration lasts(Field field, Duration usual) {
            Optional<Duration> given = ConfigReader.duration(field, Duration.ZERO, Duration.ofDays(3650));
            if (field.isPresent() && given.isEmpty()) {
                field.error("must be a duration", "write for example 30s");
            }
            return given.filter(it -> !it.isZero()).orElse(usual);
        }
    }

    static ClusterConfig read(Field root, String sourceName) {
        root.get("port").requireRange(0, 65_535);
        root.get("nodeStatusMaxImages").requireRange(-1, Integer.MAX_VALUE);
        root.get("nodeLeaseDurationSeconds").requireRange(0, 86_400);
        Optional<Path> certificate = ConfigReader.path(root.get("tlsCertFile"), sourceName);
        Optional<Path> key = ConfigReader.path(root.get("tlsPrivateKeyFile"), sourceName);
        if (certificate.isPresent() != key.isPresent()) {
            root.get(key.isEmpty() ? "tlsCertFile" : "tlsPrivateKeyFile")
                    .error("tlsCertFile and tlsPrivateKeyFile must be set together", "set both");
        }
        Field anonymous = root.get("authentication", "anonymous", "enabled");
        if (anonymous.isTrue()) {
            anonymous.warn("is ignored: cglet always rejects anonymous requests", "");
        }
        Field mode = root.get("authorization", "mode");
        if (mode.is("AlwaysAllow")) {
            mode.warn("is ignored: cglet always authorizes requests with the API server", "");
        }
        Field cloud = root.get("cglet", "cloudProvider");
        if (cloud.hasText() && !cloud.is("external")) {
            cloud.error("must be external, or empty for none", "");
        }
        int port = (int) root.get("port").integer().orElse(0);
        long leaseSeconds = root.get("nodeLeaseDurationSeconds").integer().orElse(0);
        return new ClusterConfig(
                Optional.of(root.get("address").text()).filter(text -> !text.isEmpty()),
                port == 0 ? DEFAULTS.port : port,
                certificate.flatMap(file -> key.map(it -> new KeyPairFiles(file, it))),
                ConfigReader.path(root.get("authentication", "x509", "clientCAFile"), sourceName),
                Webhooks.read(root.get("authentication", "webhook"), root.get("authorization", "webhook")),
                root.get("rotateCertificates").isTrue(),
                root.get("cglet", "allowHostPods").isTrue(),
                podFields(root.get("cglet", "ignoredPodFields")),
                leaseSeconds == 0 ? DEFAULTS.lease : Duration.ofSeconds(leaseSeconds),
                ConfigReader.durationOr(
                        root.get("nodeStatusReportFrequency"), Duration.ofDays(1), DEFAULTS.statusReport),
                (int) root.get("nodeStatusMaxImages").integer().orElse(DEFAULTS.mostReportedImages),
                Optional.of(root.get("providerID").text()).filter(text -> !text.isEmpty()),
                root.get("serverTLSBootstrap").isTrue(),
                cloud.is("external"),
                NodeRestrictions.read(root));
    }

    private static List<String> podFields(Field list) {
        for (Field name : list.items()) {
            if (!name.text().matches("spec(\\.\\w+)+")) {
                name.error(
                        "is not the name of a pod's field", "write it without indexes, as in spec.containers.ulimits");
            }
        }
        return list.items().stream().map(Field::text).toList();
    }
}
