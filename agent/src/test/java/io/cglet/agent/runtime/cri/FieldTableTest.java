package io.cglet.agent.runtime.cri;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.node.TextNode;
import com.fasterxml.jackson.dataformat.yaml.YAMLMapper;
import io.cglet.agent.base.Io;
import io.cglet.agent.base.Json;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.config.ImageConfig;
import io.cglet.agent.model.manifest.ManifestReader;
import io.cglet.agent.runtime.Support;
import io.cglet.agent.runtime.host.HostRuntime;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;

/** docs/fields.md has every field of a pod, and says of each what the runtimes do with it. */
class FieldTableTest {
    private static final Pattern NAME = Pattern.compile("`([A-Za-z.]+)(?:: ([^`]+))?`");

    /** Where each of the table's prefixes is in a pod's spec, and its type in the schema. */
    private static final Map<String, List<String>> PLACES = Map.of(
            "", List.of("", "PodSpec"),
            "securityContext.", List.of("/securityContext", "PodSecurityContext"),
            "container.", List.of("/containers/0", "Container"),
            "container.securityContext.", List.of("/containers/0/securityContext", "SecurityContext"),
            "volume.", List.of("/volumes/0", "Volume"));

    /** For fields whose type does not give a value that means something. */
    private static final JsonNode SAMPLES = Io.get(() -> new YAMLMapper().readTree("""
            {initContainers: [{name: init, image: i, command: [c]}], containers: [{name: app, image: i, command: [c]}], restartPolicy: Never,
             overhead: {cpu: 1}, resources: {}, affinity: {nodeAffinity: {}}, securityContext: {}, runAsUser: 5, supplementalGroups: [5],
             container.restartPolicy: Always, container.name: app, sysctls: [{name: net.ipv4.tcp_syncookies, value: "1"}], priorityClassName: system-node-critical,
             seccompProfile: {type: RuntimeDefault}, appArmorProfile: {type: RuntimeDefault}, volumes: [{name: v}], volumeMounts: [{name: v, mountPath: /v}]}
            """));

    private final JsonNode schema =
            Io.get(() -> Json.MAPPER.readTree(ManifestReader.class.getResourceAsStream("schema.json")));

    @Test
    void theTableIsWholeAndTrue() throws IOException {
        Set<String> missing = new TreeSet<>();
        PLACES.forEach((prefix, place) -> schema.path(place.get(1))
                .fieldNames()
                .forEachRemaining(name -> missing.add(prefix + name.replace("!", ""))));
        List<String> untrue = new ArrayList<>();
        for (String line : Files.readAllLines(Path.of(System.getProperty("cglet.checkout"), "docs/fields.md"))) {
            String[] cells = line.split("\\|", -1);
            if (line.startsWith("| ") && cells[2].contains("`")) {
                String prefix = cells[1].replace("`", "").strip().isEmpty()
                        ? ""
                        : cells[1].replace("`", "").strip() + ".";
                for (MatchResult field : NAME.matcher(cells[2]).results().toList()) {
                    missing.remove(prefix + field.group(1));
                    Pod pod = podWith(prefix, field.group(1), Optional.ofNullable(field.group(2)));
                    String found = verdict(HostRuntime.supportAsRoot(pod)) + " "
                            + verdict(CriSupport.of(pod, ImageConfig.DEFAULTS));
                    if (!found.equals(
                            cells[3].strip() + " " + cells[4].replace("†", "").strip())) {
                        untrue.add(prefix + field.group() + " is " + found);
                    }
                }
            }
        }
        assertThat(untrue).isEmpty();
        assertThat(missing).isEmpty();
    }

    private static String verdict(Support support) {
        return !support.refusals().isEmpty() ? "refused" : support.ignored().isEmpty() ? "supported" : "ignored";
    }

    private Pod podWith(String prefix, String name, Optional<String> shown) throws IOException {
        ObjectNode pod = JsonNodeFactory.instance.objectNode();
        pod.putObject("metadata").put("name", "web");
        ObjectNode spec = pod.putObject("spec")
                .set("containers", SAMPLES.path("containers").deepCopy());
        if (prefix.equals("volume.") || name.equals("volumeMounts")) {
            spec.set("volumes", SAMPLES.path("volumes").deepCopy());
            spec.withObject("/containers/0").set("volumeMounts", SAMPLES.path("volumeMounts"));
        }
        JsonNode types = schema.path(PLACES.get(prefix).get(1));
        String type = types.path(name).asText(types.path(name + "!").asText());
        assertThat(type).as("the type of %s%s", prefix, name).isNotEmpty();
        JsonNode value = shown.isPresent()
                ? new YAMLMapper().readTree(shown.get())
                : SAMPLES.has(prefix + name)
                        ? SAMPLES.get(prefix + name)
                        : SAMPLES.has(name) ? SAMPLES.get(name) : sampleOf(type);
        if (name.equals("runAsNonRoot")) {
            spec.withObject("/securityContext").put("runAsUser", 5);
        }
        spec.withObject(PLACES.get(prefix).get(0))
                .set(name, name.equals("name") && prefix.equals("volume.") ? TextNode.valueOf("v") : value);
        return Pod.of(pod);
    }

    private JsonNode sampleOf(String type) {
        JsonNodeFactory make = JsonNodeFactory.instance;
        if (type.startsWith("list<")) {
            return make.arrayNode().add(sampleOf(type.substring("list<".length(), type.length() - 1)));
        }
        if (type.startsWith("map<") || schema.has(type)) {
            return make.objectNode().put("some", "1");
        }
        return type.equals("boolean")
                ? make.booleanNode(true)
                : type.startsWith("int") ? make.numberNode(5) : make.textNode(type.replaceFirst(".*\\|", ""));
    }
}
