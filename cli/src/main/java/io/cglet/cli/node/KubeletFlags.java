package io.cglet.cli.node;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.cglet.agent.base.Refusal;
import io.cglet.agent.model.config.ConfigFlag;
import io.cglet.agent.model.config.ConfigSources;
import io.cglet.agent.model.document.Overlays;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** The flags that {@code daemon} takes from the kubelet's command line. */
final class KubeletFlags {
    /** What the kubelet does unasked, and cglet only in its place. */
    private static final String KUBELET_DEFAULTS = "{healthzPort: 10248, cglet: {staticPods: true}}";

    /** Those that the help shows. */
    private static final Map<String, String> DESCRIPTIONS = Map.of(
            "--node-ip", "The node's address, or one of each family with a comma between them.",
            "--node-labels", "As key=value,...",
            "--register-with-taints", "As key=value:effect,...",
            "--container-runtime-endpoint", "The runtime's socket.",
            "--cloud-provider", "With external, a cloud controller manager initialises the Node.",
            "--image-credential-provider-config", "A CredentialProviderConfig.",
            "--image-credential-provider-bin-dir", "The folder of its plugins.");

    /** Those that have no field, and whose loss changes nothing for a pod, each with the reason. */
    private static final Map<String, String> WITHOUT_EFFECT = Map.of(
            "--cert-dir", "cglet keeps its certificates in the state folder",
            "--runtime-cgroups", "cglet leaves the runtime in its own cgroup",
            "--housekeeping-interval", "cglet reads usage when it is asked for",
            "--log-flush-frequency", "cglet writes each line at once",
            "--vmodule", "use --v");

    @Option(names = "--as-kubelet", description = "Take the kubelet's defaults, as the kubelet command does.")
    private boolean asKubelet;

    /** kubeadm passes it. cglet honours it as it is, since it removes no image that it did not pull. */
    @SuppressWarnings("unused")
    @Option(names = "--pod-infra-container-image", hidden = true)
    private List<String> sandboxImages = List.of();

    private final Map<ConfigFlag, OptionSpec> fields = new LinkedHashMap<>();
    private final List<OptionSpec> withoutEffect = new ArrayList<>();

    @Spec
    void addOptions(CommandSpec spec) {
        for (ConfigFlag flag : ConfigFlag.all()) {
            OptionSpec.Builder option = repeatable(flag.name());
            if (flag.syntax() == ConfigFlag.Syntax.BOOLEAN) {
                option.arity("0..1").fallbackValue("true");
            }
            Optional.ofNullable(DESCRIPTIONS.get(flag.name()))
                    .ifPresent(text -> option.hidden(false).description(text));
            fields.put(flag, option.build());
        }
        WITHOUT_EFFECT.keySet().stream()
                .sorted()
                .forEach(name -> withoutEffect.add(repeatable(name).build()));
        fields.values().forEach(spec::addOption);
        withoutEffect.forEach(spec::addOption);
    }

    private static OptionSpec.Builder repeatable(String name) {
        return OptionSpec.builder(name)
                .type(List.class)
                .auxiliaryTypes(String.class)
                .paramLabel("VALUE")
                .hidden(true);
    }

    boolean asKubelet() {
        return asKubelet;
    }

    /** Puts these flags over the files. */
    ConfigSources over(ConfigSources files) throws Refusal {
        List<Overlays.Source> patches = new ArrayList<>();
        for (Map.Entry<ConfigFlag, OptionSpec> field : fields.entrySet()) {
            List<String> values = field.getValue().getValue();
            if (values != null && !values.isEmpty()) {
                patches.addAll(field.getKey().patches(values));
            }
        }
        List<Overlays.Source> defaults = asKubelet
                ? List.of(new Overlays.Source("--as-kubelet", KUBELET_DEFAULTS.getBytes(UTF_8), false))
                : List.of();
        return new ConfigSources(defaults, files.file(), files.dropIns(), patches);
    }

    List<String> warnings() {
        return withoutEffect.stream()
                .filter(option -> option.getValue() != null)
                .map(option -> option.longestName() + " has no effect: " + WITHOUT_EFFECT.get(option.longestName()))
                .toList();
    }
}
