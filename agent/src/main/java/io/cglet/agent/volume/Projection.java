package io.cglet.agent.volume;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.TextNode;
import io.cglet.agent.api.EnvVar;
import io.cglet.agent.api.ObjectMeta;
import io.cglet.agent.api.PodKey;
import io.cglet.agent.api.PodSecurityContext;
import io.cglet.agent.api.Volume;
import io.cglet.agent.environment.ConfigObjects;
import io.cglet.agent.environment.Environment;
import io.cglet.agent.environment.Grants;
import io.cglet.agent.environment.UnresolvedException;
import java.util.Base64;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Collectors;

/** Works out the files of a configMap, secret, downwardAPI or projected volume. */
record Projection(Environment environment, Volume volume) {
    private static final int DEFAULT_MODE = 0644;

    /** The content is in base64, so that equal files are equal records. */
    record File(String content, int mode) {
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
                PodSecurityContext context = environment.pod().spec().securityContext();
                files.put(path, File.of(token, context.fsGroup().isPresent() ? 0600 : mode(source)));
            }
            default -> throw new UnresolvedException("cglet cannot project " + kind);
        }
    }

    private void addKeys(String kind, JsonNode source, Map<String, File> files) throws UnresolvedException {
        String name = source.path("secretName").asText(source.path("name").asText());
        String label = kind.toLowerCase(Locale.ROOT) + " \"" + name + "\"";
        boolean optional = source.path("optional").asBoolean();
        Optional<Map<String, String>> values =
                values(kind, new PodKey(environment.pod().key().namespace(), name));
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

    private Optional<Map<String, String>> values(String kind, PodKey key) {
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
