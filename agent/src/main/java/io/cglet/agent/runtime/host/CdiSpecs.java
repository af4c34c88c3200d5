package io.cglet.agent.runtime.host;

import com.fasterxml.jackson.databind.JsonNode;
import io.cglet.agent.base.Folders;
import io.cglet.agent.model.document.Documents;
import io.cglet.agent.model.document.Problem;
import io.cglet.agent.runtime.ContainerEdits;
import io.cglet.agent.runtime.Support;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/** Looks up names of the Container Device Interface, as a container runtime does for a pod from images. Blocks. */
final class CdiSpecs {
    /** Before there was a field for them, plugins named CDI devices in annotations. */
    private static final String ANNOTATION = "cdi.k8s.io/";

    private static final Set<String> HONOURED = Set.of("env", "deviceNodes", "mounts");

    private record Definition(Path file, JsonNode common, JsonNode own) {}

    private final List<Path> folders;
    private final List<String> unreadable = new ArrayList<>();

    /** A later folder overrides an earlier one. */
    CdiSpecs(List<Path> folders) {
        this.folders = folders;
    }

    /** What the CDI devices among these edits stand for. */
    ContainerEdits resolve(ContainerEdits edits) throws IOException {
        Set<String> names = new LinkedHashSet<>(edits.cdiDevices());
        edits.annotations().forEach((key, value) -> {
            if (key.startsWith(ANNOTATION)) {
                names.addAll(List.of(value.split(",", -1)));
            }
        });
        Map<String, List<Definition>> known = names.isEmpty() ? Map.of() : read();
        ContainerEdits all = ContainerEdits.NONE;
        for (String name : names) {
            List<Definition> found = known.getOrDefault(name, List.of());
            if (found.isEmpty()) {
                throw new IOException("CDI device " + name + " is in no spec in " + folders
                        + unreadable.stream().map(problem -> "; " + problem).collect(Collectors.joining()));
            }
            Definition device = found.get(0);
            if (found.size() > 1) {
                throw new IOException("CDI device " + name + " is in both " + device.file() + " and "
                        + found.get(1).file() + "; remove one");
            }
            String place = "CDI device " + name + " in " + device.file();
            all = editsOf(device.own(), place)
                    .and(editsOf(device.common(), place))
                    .and(all);
        }
        return all;
    }

    private Map<String, List<Definition>> read() throws IOException {
        Map<String, List<Definition>> known = new HashMap<>();
        for (Path folder : folders) {
            Map<String, List<Definition>> here = new HashMap<>();
            for (Path file : Folders.list(folder)) {
                if (file.toString().matches(".*\\.(json|yaml)") && Files.isRegularFile(file)) {
                    read(file, here);
                }
            }
            known.putAll(here);
        }
        return known;
    }

    /** One vendor's bad file must not keep another's devices from being found. */
    private void read(Path file, Map<String, List<Definition>> into) {
        try {
            List<Problem> problems = Documents.read(file.toString(), Documents.load(file), document -> {
                JsonNode spec = document.toJson();
                for (JsonNode device : spec.path("devices")) {
                    String name = spec.path("kind").asText() + "="
                            + device.path("name").asText();
                    into.computeIfAbsent(name, any -> new ArrayList<>())
                            .add(new Definition(file, spec.path("containerEdits"), device.path("containerEdits")));
                }
            });
            problems.stream().filter(Problem::isError).limit(1).forEach(problem -> unreadable.add(problem.toString()));
        } catch (IOException e) {
            unreadable.add(Documents.unreadable(file.toString(), e).toString());
        }
    }

    private static ContainerEdits editsOf(JsonNode edits, String place) throws IOException {
        for (Map.Entry<String, JsonNode> field : edits.properties()) {
            if (!HONOURED.contains(field.getKey()) && Support.asksForSomething(field.getValue())) {
                throw new IOException(place + " has " + field.getKey() + ", which only a pod from images can have");
            }
        }
        Map<String, String> env = new LinkedHashMap<>();
        for (JsonNode variable : edits.path("env")) {
            String[] parts = variable.asText().split("=", 2);
            env.put(parts[0], parts.length == 2 ? parts[1] : "");
        }
        List<ContainerEdits.Mount> mounts = new ArrayList<>();
        for (JsonNode mount : edits.path("mounts")) {
            List<String> options =
                    mount.path("options").valueStream().map(JsonNode::asText).toList();
            String type = mount.path("type").asText();
            if (!List.of("", "bind").contains(type) && Collections.disjoint(options, List.of("bind", "rbind"))) {
                throw new IOException(
                        place + " has a mount of the type " + type + ", and a host pod gets only bind mounts");
            }
            mounts.add(new ContainerEdits.Mount(
                    mount.path("hostPath").asText(),
                    mount.path("containerPath").asText(),
                    options.contains("ro") || options.contains("rro")));
        }
        List<ContainerEdits.Device> devices = edits.path("deviceNodes")
                .valueStream()
                .map(node -> new ContainerEdits.Device(
                        textOr(node, "hostPath", node.path("path").asText()),
                        node.path("path").asText(),
                        textOr(node, "permissions", "rwm")))
                .toList();
        return new ContainerEdits(env, mounts, devices, List.of(), Map.of());
    }

    private static String textOr(JsonNode parent, String field, String fallback) {
        String text = parent.path(field).asText("");
        return text.isEmpty() ? fallback : text;
    }
}
