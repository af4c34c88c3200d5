package io.cglet.agent.managers.volume;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.node.TextNode;
import io.cglet.agent.base.InnerPaths;
import io.cglet.agent.model.api.ConfigObjects;
import io.cglet.agent.model.api.EnvVar;
import io.cglet.agent.model.api.Grants;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.ObjectMeta;
import io.cglet.agent.model.api.PodSpec;
import io.cglet.agent.model.api.VolumeProjection;
import io.cglet.agent.model.api.VolumeSource;
import io.cglet.agent.policy.environment.Environment;
import io.cglet.agent.policy.environment.UnresolvedException;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.TreeMap;
import java.util.stream.Collectors;

/** Works out the files of a configMap, secret, downwardAPI or projected volume. */
record Projection(Environment environment, String volume, VolumeSource.Projected source) {

    /** The content is in base64, so that equal files are equal records. */
    record File(String content, int mode, OptionalLong owner) {
        File(String content, int mode) {
            this(content, mode, OptionalLong.empty());
        }

        static File of(String text, int mode) {
            return new File(Base64.getEncoder().encodeToString(text.getBytes(UTF_8)), mode);
        }

        byte[] bytes() {
            return Base64.getMimeDecoder().decode(content);
        }

        @Override
        public String toString() {
            return "File of mode " + Integer.toOctalString(mode); // it may hold a Secret
        }
    }

    /** By path within the volume. */
    Map<String, File> files() throws UnresolvedException {
        Map<String, File> files = new TreeMap<>();
        for (VolumeProjection projection : source.sources()) {
            add(projection, files);
        }
        for (String path : files.keySet()) {
            if (path.isEmpty() || path.startsWith("..") || !InnerPaths.staysWithin(path)) {
                throw new UnresolvedException("the path \"" + path + "\" is not within the volume");
            }
        }
        return files;
    }

    private void add(VolumeProjection projection, Map<String, File> files) throws UnresolvedException {
        if (projection instanceof VolumeProjection.Keys keys) {
            addKeys(keys, files);
        } else if (projection instanceof VolumeProjection.DownwardApi fields) {
            for (VolumeProjection.Item<EnvVar.Source> item : fields.items()) {
                files.put(item.path(), File.of(downward(item.from()), mode(item)));
            }
        } else if (projection instanceof VolumeProjection.Token token) {
            files.put(token.path(), token(token.path()));
        } else if (projection instanceof VolumeProjection.Unsupported other) {
            throw new UnresolvedException("cglet cannot project " + other.kind());
        }
    }

    private File token(String path) throws UnresolvedException {
        String token =
                environment.objects().grantsOf(environment.podUid()).tokens().get(Grants.tokenKey(volume, path));
        if (token == null) {
            throw new UnresolvedException("no service account token has been issued for the pod yet");
        }
        OptionalLong user = soleUser();
        boolean hasReader = user.isPresent()
                || environment.pod().spec().securityContext().fsGroup().isPresent();
        return new File(File.of(token, 0).content(), hasReader ? 0600 : source.defaultMode(), user);
    }

    /** The user that every container is known to run as. */
    private OptionalLong soleUser() {
        PodSpec spec = environment.pod().spec();
        List<OptionalLong> users = spec.allContainers().stream()
                .map(container -> spec.securityContext().effectiveFor(container).runAsUser())
                .distinct()
                .toList();
        return users.size() == 1 ? users.get(0) : OptionalLong.empty();
    }

    private void addKeys(VolumeProjection.Keys keys, Map<String, File> files) throws UnresolvedException {
        String label = (keys.secret() ? "secret" : "configmap") + " \"" + keys.name() + "\"";
        Optional<Map<String, String>> values = values(keys);
        if (values.isEmpty() && !areObjectsKnown()) {
            throw new UnresolvedException(label + " has not been read from the API server yet");
        }
        if (values.isEmpty() && !keys.optional()) {
            throw new UnresolvedException(label + " not found");
        }
        if (keys.items().isEmpty()) {
            values.orElse(Map.of()).forEach((key, content) -> files.put(key, new File(content, source.defaultMode())));
        }
        for (VolumeProjection.Item<String> item : keys.items()) {
            String content = values.orElse(Map.of()).get(item.from());
            if (content != null) {
                files.put(item.path(), new File(content, mode(item)));
            } else if (!keys.optional()) {
                throw new UnresolvedException(label + " has no key \"" + item.from() + "\"");
            }
        }
    }

    /** An optional object that has not been read is not thereby deleted. */
    private boolean areObjectsKnown() {
        Grants grants = environment.objects().grants().get(environment.podUid());
        return environment.pod().clusterUid().isEmpty()
                || (grants != null && grants.lacks().isEmpty());
    }

    private Optional<Map<String, String>> values(VolumeProjection.Keys keys) {
        NamespacedName key = new NamespacedName(environment.pod().key().namespace(), keys.name());
        ConfigObjects objects = environment.objects();
        return keys.secret()
                ? Optional.ofNullable(objects.secrets().get(key)).map(it -> encoded(it.data(), it.binary()))
                : Optional.ofNullable(objects.configMaps().get(key)).map(it -> encoded(it.data(), it.binaryData()));
    }

    private static Map<String, String> encoded(Map<String, String> text, Map<String, String> binary) {
        Map<String, String> all = new HashMap<>();
        text.forEach((key, value) -> all.put(key, File.of(value, 0).content()));
        all.putAll(binary);
        return all;
    }

    private int mode(VolumeProjection.Item<?> item) {
        return (int) item.mode().orElse(source.defaultMode());
    }

    private String downward(EnvVar.Source from) throws UnresolvedException {
        ObjectMeta metadata = environment.pod().metadata();
        if (from instanceof EnvVar.ResourceFieldRef ref) {
            return environment.resource(
                    ref, environment.pod().spec().containers().get(0));
        }
        String path = ((EnvVar.FieldRef) from).fieldPath();
        return switch (path) {
            case "metadata.labels" -> lines(metadata.labels());
            case "metadata.annotations" -> lines(metadata.annotations());
            default -> environment.field(path);
        };
    }

    private static String lines(Map<String, String> values) {
        return new TreeMap<>(values)
                .entrySet().stream()
                        .map(entry -> entry.getKey() + "=" + TextNode.valueOf(entry.getValue()))
                        .collect(Collectors.joining("\n"));
    }
}
