package io.cglet.agent.runtime.cri.image;

import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A reference to an image, completed by Docker's rules.
 *
 * @param version {@code :tag}, {@code @digest} or both
 */
public record ImageName(String registry, String path, String version) {
    static final String DOCKER_HUB = "docker.io";

    private static final int MAX_CHARS = 500;
    private static final Pattern FORM = Pattern.compile(
            "(?:(localhost(?::\\d+)?|[A-Za-z0-9-]*[.:A-Z][A-Za-z0-9.:-]*|\\[[0-9a-fA-F:]+](?::\\d+)?)/)?"
                    + "([a-z0-9]++(?:(?:[./]|_{1,2}|-++)[a-z0-9]++)*+)"
                    + "((?::\\w[\\w.-]{0,127})?(?:@[a-z0-9]+:[0-9a-f]{32,})?)");

    public static Optional<ImageName> parse(String text) {
        Matcher parts = FORM.matcher(text);
        if (text.length() > MAX_CHARS || !parts.matches()) {
            return Optional.empty();
        }
        String registry = canonical(Objects.requireNonNullElse(parts.group(1), DOCKER_HUB));
        boolean official = registry.equals(DOCKER_HUB) && !parts.group(2).contains("/");
        return Optional.of(new ImageName(
                registry,
                (official ? "library/" : "") + parts.group(2),
                parts.group(3).isEmpty() ? ":latest" : parts.group(3)));
    }

    static String canonical(String registry) {
        return Set.of("index.docker.io", "registry-1.docker.io").contains(registry) ? DOCKER_HUB : registry;
    }

    public String repository() {
        return registry + "/" + path;
    }

    @Override
    public String toString() {
        return repository() + version;
    }
}
