package io.cglet.cli.kernel;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.dataformat.yaml.YAMLMapper;
import io.cglet.agent.base.Io;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.regex.Pattern;

/** Builds a pod's manifest. What concerns a container applies to the one added last. */
public final class TestPod {
    /** Runs until it is told to stop. As PID 1 of an image's container, a shell without a trap ignores SIGTERM. */
    public static final String IDLE = "trap exit TERM; sleep 9999 & wait";

    public static final String BUSY = "while :; do :; done";

    /** Fills a buffer of 64 MiB and ends. */
    public static final String FILL = "dd if=/dev/zero of=/dev/null bs=64M count=1";

    /** Only a privileged container sees the guest's disks. */
    private static final Pattern DISK = Pattern.compile("/dev/(vdb|nullb0)");

    private final String name;
    private final Optional<String> image;
    private final ObjectNode manifest = JsonNodeFactory.instance.objectNode();

    private TestPod(String name, Optional<String> image) {
        this.name = name;
        this.image = image;
        manifest.put("apiVersion", "v1")
                .put("kind", "Pod")
                .putObject("metadata")
                .put("name", name);
        spec(spec -> spec.put("terminationGracePeriodSeconds", 1));
    }

    public static TestPod onHost(String name) {
        return new TestPod(name, Optional.empty()).spec(spec -> spec.put("runtimeClassName", "host"));
    }

    /** The same pod in the guest's image, with the guest's programs and /var/tmp, on the guest's network. */
    TestPod inImage() {
        TestPod copy = new TestPod(name, Optional.of(Containerd.IMAGE));
        copy.manifest.setAll(manifest.deepCopy());
        ObjectNode spec = copy.manifest.withObjectProperty("spec").put("hostNetwork", true);
        spec.remove("runtimeClassName");
        for (String path : List.of("/usr", "/lib", "/lib64", "/var/tmp")) {
            String volume = path.replace("/", "");
            spec.withArrayProperty("volumes")
                    .addObject()
                    .put("name", volume)
                    .putObject("hostPath")
                    .put("path", path);
            spec.path("containers")
                    .forEach(it -> it.withArrayProperty("volumeMounts")
                            .addObject()
                            .put("name", volume)
                            .put("mountPath", path));
        }
        for (JsonNode container : spec.path("containers")) {
            ((ObjectNode) container)
                    .put("image", Containerd.IMAGE)
                    .putObject("securityContext")
                    .put("privileged", DISK.matcher(container.toString()).find());
            container.withArrayProperty("env").addObject().put("name", "PATH").put("value", "/usr/bin");
        }
        return copy;
    }

    public static TestPod ofImage(String name, String image) {
        return new TestPod(name, Optional.of(image));
    }

    public String name() {
        return name;
    }

    /** Adds a container named {@code app}. */
    public TestPod running(String script) {
        return running("app", script);
    }

    /** Adds a container. The shell gets the script as written, with no {@code $(VAR)} expanded. */
    public TestPod running(String container, String script) {
        ObjectNode added = manifest.withArray("/spec/containers").addObject().put("name", container);
        image.ifPresent(it -> added.put("image", it));
        added.putArray("command").add("sh").add("-c").add(script.replace("$", "$$"));
        return this;
    }

    public TestPod request(String resource, String quantity) {
        return container(it -> it.withObject("/resources/requests").put(resource, quantity));
    }

    public TestPod limit(String resource, String quantity) {
        return container(it -> it.withObject("/resources/limits").put(resource, quantity));
    }

    public TestPod annotation(String key, String value) {
        manifest.withObject("/metadata/annotations").put(key, value);
        return this;
    }

    public TestPod uid(String uid) {
        manifest.withObjectProperty("metadata").put("uid", uid);
        return this;
    }

    public TestPod neverRestarted() {
        return spec(spec -> spec.put("restartPolicy", "Never"));
    }

    public TestPod spec(Consumer<ObjectNode> edit) {
        edit.accept(manifest.withObjectProperty("spec"));
        return this;
    }

    public TestPod container(Consumer<ObjectNode> edit) {
        int last = manifest.at("/spec/containers").size() - 1;
        edit.accept(manifest.withObject("/spec/containers/" + last));
        return this;
    }

    /** Lays the fields of a YAML mapping over the spec. */
    public TestPod spec(String yaml) {
        return spec(spec -> spec.setAll(parse(yaml)));
    }

    public TestPod container(String yaml) {
        return container(container -> container.setAll(parse(yaml)));
    }

    private static ObjectNode parse(String yaml) {
        return (ObjectNode) Io.get(() -> new YAMLMapper().readTree(yaml));
    }

    public String json() {
        return manifest.toPrettyString();
    }
}
