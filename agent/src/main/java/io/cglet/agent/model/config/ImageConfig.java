package io.cglet.agent.model.config;

import io.cglet.agent.model.document.Field;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;

/**
 * The settings for pods that run from images.
 *
 * @param endpoint the runtime's socket; empty to look in the usual places
 * @param systemdDriver whether {@code cgroupDriver} is {@code systemd}, which counts where the runtime names no driver
 * @param podLogsDir empty for {@code /var/log/pods}
 */
public record ImageConfig(
        Optional<Path> endpoint,
        boolean systemdDriver,
        Duration requestTimeout,
        Optional<Path> podLogsDir,
        Dns dns,
        Collection collection,
        List<String> allowedUnsafeSysctls,
        boolean seccompDefault,
        Optional<Providers> credentialProviders,
        PullVerification verification) {

    public static final ImageConfig DEFAULTS = new ImageConfig(
            Optional.empty(),
            false,
            Duration.ofMinutes(2),
            Optional.empty(),
            new Dns(List.of(), "", Optional.empty()),
            new Collection(85, 80, Duration.ofMinutes(2), Duration.ZERO),
            List.of(),
            false,
            Optional.empty(),
            PullVerification.DEFAULT);

    private static final Duration LONGEST = Duration.ofDays(3650);

    /** {@code clusterDNS}, {@code clusterDomain} and {@code resolvConf}. */
    public record Dns(List<String> clusterServers, String clusterDomain, Optional<Path> resolvConf) {
        /** The domain of the Services that cglet itself serves. */
        public String ownDomain() {
            String domain = clusterDomain.replaceFirst("\\.$", "");
            return domain.isEmpty() ? "cluster.local" : domain;
        }
    }

    /** When images are removed. A maximum age of zero means none. */
    public record Collection(int highPercent, int lowPercent, Duration minimumAge, Duration maximumAge) {}

    /** A CredentialProviderConfig, and the folder of the programs that it names. */
    public record Providers(Path config, Path programs) {}

    static ImageConfig read(Field root, String sourceName) {
        Field driver = root.get("cgroupDriver");
        if (driver.hasText() && !List.of("cgroupfs", "systemd").contains(driver.text())) {
            driver.error("must be cgroupfs or systemd", "");
        }
        Field resolvConf = root.get("resolvConf");
        return new ImageConfig(
                endpoint(root.get("containerRuntimeEndpoint")),
                driver.is("systemd"),
                ConfigReader.durationOr(root.get("runtimeRequestTimeout"), LONGEST, DEFAULTS.requestTimeout),
                ConfigReader.path(root.get("podLogsDir"), sourceName)
                        .map(it -> it.toAbsolutePath().normalize()),
                new Dns(
                        root.get("clusterDNS").items().stream()
                                .filter(server -> NetworkFields.address(server).isPresent())
                                .map(Field::text)
                                .toList(),
                        NetworkFields.domain(root.get("clusterDomain")),
                        // To a kubelet the empty text means that pods inherit nothing.
                        ConfigReader.path(resolvConf, sourceName)
                                .or(() -> Optional.of(Path.of("/dev/null")).filter(none -> resolvConf.isPresent()))),
                collection(root),
                root.get("allowedUnsafeSysctls").items().stream()
                        .map(Field::text)
                        .toList(),
                root.get("seccompDefault").isTrue(),
                providers(root.get("cglet"), sourceName),
                PullVerification.read(root));
    }

    private static Optional<Path> endpoint(Field field) {
        String path = field.text().replaceFirst("^unix://", "");
        if (field.hasText() && (!path.startsWith("/") || path.indexOf('\0') >= 0)) {
            field.error("must name a Unix socket", "write for example unix:///run/containerd/containerd.sock");
            return Optional.empty();
        }
        return field.hasText() ? Optional.of(Path.of(path)) : Optional.empty();
    }

    private static Collection collection(Field root) {
        Collection usual = DEFAULTS.collection;
        Field highField = root.get("imageGCHighThresholdPercent");
        Field lowField = root.get("imageGCLowThresholdPercent");
        highField.requireRange(0, 100);
        lowField.requireRange(0, 100);
        int high = (int) highField.integer().orElse(usual.highPercent);
        int low = (int) lowField.integer().orElse(usual.lowPercent);
        if (low >= high) {
            (lowField.isPresent() ? lowField : highField)
                    .error("the low threshold of " + low + " is not below the high one of " + high, "set both");
        }
        return new Collection(
                high,
                low,
                ConfigReader.durationOr(root.get("imageMinimumGCAge"), LONGEST, usual.minimumAge),
                ConfigReader.durationOr(root.get("imageMaximumGCAge"), LONGEST, usual.maximumAge));
    }

    private static Optional<Providers> providers(Field own, String sourceName) {
        Field field = own.get("imageCredentialProviders");
        Optional<Path> programs = ConfigReader.path(field.get("binDir"), sourceName);
        return ConfigReader.path(field.get("config"), sourceName)
                .flatMap(config -> programs.map(it -> new Providers(config, it)));
    }
}
