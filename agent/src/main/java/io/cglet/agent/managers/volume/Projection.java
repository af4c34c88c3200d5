package io.cglet.agent.managers.volume;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.TextNode;
import io.cglet.agent.base.InnerPaths;
import io.cglet.agent.model.api.ConfigObjects;
import io.cglet.agent.model.api.EnvVar;
import io.cglet.agent.model.api.Grants;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.ObjectMeta;
import io.cglet.agent.model.api.PodSpec;
import io.cglet.agent.model.api.Volume;
import io.cglet.agent.policy.environment.Environment;
import io.cglet.agent.policy.environment.UnresolvedException;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.TreeMap;
import java.util.stream.Collectors;

/** Works out the files of a configMap, secret, downwardAPI or projected volume. */
record Projection(Environment environment, Volume volume) {
    private static final int DEFAULT_MODE = 0644;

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
        if (volume.kind().equals("projected")) {
            for (JsonNode source : volume.source().path("sources")) {
                for (Map.Entry<String, JsonNode> kind : source.properties()) {
                    add(kind.getKey(), kind.getValue(), files);
                }
            }
        } else {
            add(volume.kind(), volume.source(), files);
        }
        for (String path : files.keySet()) {
            if (path.isEmpty() || path.startsWith("..") || !InnerPaths.staysWithin(path)) {
                throw new UnresolvedException("the path \"" + path + "\" is not within the volume");
            }
        }
        return files;
    }

    private void add(String kind, JsonNode source, Map<String, File> files) throws UnresolvedException {
        switch (kind) {
            case "configMap", "secret" -> addKeys(kind, source, files);
            case "downwardAPI" -> {
                for (JsonNode item : source.path("items")) {
                    files.put(item.path("path").asText(), File.of(downward(item), mode(item)));
                }
            }
            case "serviceAccountToken" -> {
                String path = source.path("path").asText();
                String token = environment
                        .objects()
                        .grantsOf(environment.podUid())
                        .tokens()
                        .get(Grants.tokenKey(volume.name(), path));
                if (token == null) {
                    throw new UnresolvedException("no service account token has been issued for it");
                }
                OptionalLong user = soleUser();
                boolean hasReader = user.isPresent()
                        || environment.pod().spec().securityContext().fsGroup().isPresent();
                files.put(path, new File(File.of(token, 0).content(), hasReader ? 0600 : mode(source), user));
            }
            default -> throw new UnresolvedException("cglet cannot project " + kind);
        }
    }

    /** The user that every container is known to run as. */
    private OptionalLong soleUser() {
        PodSpec spec = environment.pod().spec();
        List<OptionalLong> users = spec.allContainers().stream()
                .map(container -> container.securityContext().runAsUser())
                .map(own -> own.isPresent() ? own : spec.securityContext().runAsUser())
                .distinct()
                .toList();
        return users.size() == 1 ? users.get(0) : OptionalLong.empty();
    }

    private void addKeys(String kind, JsonNode source, Map<String, File> files) throws UnresolvedException {
        String name = source.path("secretName").asText(source.path("name").asText());
        String label = kind.toLowerCase(Locale.ROOT) + " \"" + name + "\"";
        boolean optional = source.path("optional").asBoolean();
        Optional<Map<String, String>> values =
                values(kind, new NamespacedName(environment.pod().key().namespace(), name));
        if (values.isEmpty() && !areObjectsKnown()) {
            throw new UnresolvedException(label + " has not been read from the API server yet");
        }
        if (values.isEmpty() && !optional) {
            throw new UnresolvedException(label + " not found");
        }
        if (source.path("items").isEmpty()) {
            values.orElse(Map.of()).forEach((key, content) -> files.put(key, new File(content, mode(source))));
        }
        for (JsonNode item : source.path("items")) {
            String content = values.orElse(Map.of()).get(item.path("key").asText());
            if (content != null) {
                files.put(item.path("path").asText(), new File(content, mode(item)));
            } else if (!optional) {
                throw new UnresolvedException(
                        label + " has no key \"" + item.path("key").asText() + "\"");
            }
        }
    }

    /** An optional object that has not been read is not thereby deleted. */
    private boolean areObjectsKnown() {
        Grants grants = environment.objects().grants().get(environment.podUid());
        return environment.pod().clusterUid().isEmpty()
                || (grants != null && grants.lacks().isEmpty());
    }

    private Optional<Map<String, String>> values(String kind, NamespacedName key) {
        ConfigObjects objects = environment.objects();
        return kind.equals("secret")
                ? Optional.ofNullable(objects.secrets().get(key)).map(it -> encoded(it.data(), it.binary()))
                : Optional.ofNullable(objects.configMaps().get(key)).map(it -> encoded(it.data(), it.binaryData()));
    }

    private static Map<String, String> encoded(Map<String, String> text, Map<String, String> binary) {
        Map<String, String> all = new HashMap<>();
        text.forEach((key, value) -> all.put(key, File.of(value, 0).content()));
        all.putAll(binary);
        return all;
    }

    private int mode(JsonNode item) {
        return item.path("mode").asInt(volume.source().path("defaultMode").asInt(DEFAULT_MODE));
    }

    private String downward(JsonNode item) throws UnresolvedException {
        ObjectMeta metadata = environment.pod().metadata();
        if (EnvVar.source(item) instanceof EnvVar.ResourceFieldRef ref) {
            return environment.resource(
                    ref, environment.pod().spec().containers().get(0));
        }
        String path = item.at("/fieldRef/fieldPath").asText();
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
