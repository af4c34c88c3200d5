package io.cglet.agent.policy.environment;

import io.cglet.agent.model.api.ConfigMap;
import io.cglet.agent.model.api.ConfigObjects;
import io.cglet.agent.model.api.Container;
import io.cglet.agent.model.api.EnvFromSource;
import io.cglet.agent.model.api.EnvVar;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.ObjectMeta;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.Quantity;
import io.cglet.agent.model.api.ResourceRequirements;
import io.cglet.agent.model.api.Secret;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.ToLongFunction;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Resolves a container's {@code env}, {@code envFrom}, {@code command} and {@code args} as the kubelet does.
 *
 * @param addresses the pod's; empty if it has the node's
 */
public record Environment(Pod pod, String podUid, ConfigObjects objects, NodeFacts node, List<String> addresses) {
    private static final Pattern KEYED_FIELD = Pattern.compile("metadata\\.(labels|annotations)\\['(.*)']");

    /** Linux gives arguments and environment a quarter of the stack, which is usually 8 MiB. */
    private static final int MAX_TOTAL_CHARS = 2 << 20;

    /** {@code links} are the variables of the Services that cglet itself serves, and {@code files} has what was found in env files. */
    public Invocation resolve(Container container, Map<String, String> links, Map<EnvVar.FileKeyRef, String> files)
            throws UnresolvedException {
        Map<String, String> env = new LinkedHashMap<>(objects.grantsOf(podUid).serviceVariables());
        env.putAll(links);
        Budget budget = new Budget();
        for (EnvFromSource source : container.envFrom()) {
            Map<String, String> data =
                    data(source.kind(), source.name(), source.optional()).orElse(Map.of());
            for (Map.Entry<String, String> entry : new TreeMap<>(data).entrySet()) {
                String name = source.prefix() + entry.getKey();
                env.put(name, budget.take("envFrom's " + name, entry.getValue()));
            }
        }
        for (EnvVar variable : container.env()) {
            Optional<String> value = variable.valueFrom().isPresent()
                    ? valueOf(variable.valueFrom().get(), container, files)
                    : Optional.of(Expansion.expand(variable.value(), env));
            if (value.isPresent()) {
                env.put(variable.name(), budget.take("env " + variable.name(), value.get()));
            }
        }
        return new Invocation(
                expand("command", container.command(), env, budget),
                expand("args", container.args(), env, budget),
                env);
    }

    /** An exec probe's command sees only the variables whose values the manifest spells out. */
    public static List<String> expandStatic(List<String> command, Container container) {
        Map<String, String> literal = new HashMap<>();
        container.env().forEach(variable -> literal.put(variable.name(), variable.value()));
        return command.stream().map(word -> Expansion.expand(word, literal)).toList();
    }

    private static List<String> expand(String field, List<String> words, Map<String, String> env, Budget budget)
            throws UnresolvedException {
        List<String> expanded = new ArrayList<>();
        for (String word : words) {
            expanded.add(budget.take(field + "[" + expanded.size() + "]", Expansion.expand(word, env)));
        }
        return expanded;
    }

    /** Refuses what no process could be given. */
    private static final class Budget {
        private long usedChars;

        String take(String field, String value) throws UnresolvedException {
            usedChars += value.length();
            if (value.length() > Expansion.MAX_CHARS || usedChars > MAX_TOTAL_CHARS) {
                throw new UnresolvedException(
                        field + " is too long: Linux allows 128 KiB for one value and 2 MiB for all");
            }
            if (value.indexOf('\0') >= 0) {
                throw new UnresolvedException(field + " holds a NUL byte, which no process can be given");
            }
            return value;
        }
    }

    private Optional<Map<String, String>> data(EnvFromSource.Kind kind, String name, boolean optional)
            throws UnresolvedException {
        NamespacedName key = new NamespacedName(pod.key().namespace(), name);
        boolean secret = kind == EnvFromSource.Kind.SECRET;
        Optional<Map<String, String>> data = secret
                ? Optional.ofNullable(objects.secrets().get(key)).map(Secret::variables)
                : Optional.ofNullable(objects.configMaps().get(key)).map(ConfigMap::data);
        if (data.isEmpty() && !optional) {
            throw new UnresolvedException((secret ? "secret" : "configmap") + " \"" + name + "\" not found");
        }
        return data;
    }

    private Optional<String> valueOf(EnvVar.Source source, Container container, Map<EnvVar.FileKeyRef, String> files)
            throws UnresolvedException {
        if (source instanceof EnvVar.FileKeyRef ref) {
            return Optional.ofNullable(files.get(ref));
        }
        if (source instanceof EnvVar.ConfigMapKeyRef ref) {
            return entry(EnvFromSource.Kind.CONFIG_MAP, ref.name(), ref.key(), ref.optional());
        }
        if (source instanceof EnvVar.SecretKeyRef ref) {
            return entry(EnvFromSource.Kind.SECRET, ref.name(), ref.key(), ref.optional());
        }
        if (source instanceof EnvVar.ResourceFieldRef ref) {
            return Optional.of(resource(ref, container));
        }
        return Optional.of(field(((EnvVar.FieldRef) source).fieldPath()));
    }

    private Optional<String> entry(EnvFromSource.Kind kind, String name, String key, boolean optional)
            throws UnresolvedException {
        Optional<String> value = data(kind, name, optional).map(data -> data.get(key));
        if (value.isEmpty() && !optional) {
            throw new UnresolvedException("couldn't find key " + key + " in "
                    + (kind == EnvFromSource.Kind.SECRET ? "Secret " : "ConfigMap ")
                    + pod.key().namespace() + "/" + name);
        }
        return value;
    }

    public String field(String path) throws UnresolvedException {
        Matcher keyed = KEYED_FIELD.matcher(path);
        if (keyed.matches()) {
            ObjectMeta metadata = pod.metadata();
            return (keyed.group(1).equals("labels") ? metadata.labels() : metadata.annotations())
                    .getOrDefault(keyed.group(2), "");
        }
        return switch (path) {
            case "metadata.name" -> pod.key().name();
            case "metadata.namespace" -> pod.key().namespace();
            case "metadata.uid" -> podUid;
            case "spec.nodeName" -> node.name();
            case "spec.serviceAccountName" -> pod.spec().serviceAccountName().orElse("default");
            case "status.hostIP" -> node.address();
            case "status.hostIPs" -> node.addresses();
            case "status.podIP" -> addresses.isEmpty() ? node.address() : addresses.get(0);
            case "status.podIPs" -> addresses.isEmpty() ? node.addresses() : String.join(",", addresses);
            default -> throw new UnresolvedException("fieldRef " + path + " is not a field that env can take");
        };
    }

    public String resource(EnvVar.ResourceFieldRef ref, Container own) throws UnresolvedException {
        String containerName = ref.containerName().orElse(own.name());
        ResourceRequirements resources = pod.spec()
                .container(containerName)
                .orElseThrow(() -> new UnresolvedException("resourceFieldRef names no container: " + containerName))
                .resources();
        String name = ref.resource().substring(ref.resource().indexOf('.') + 1);
        Quantity ofNode = node.allocatable().getOrDefault(name, Quantity.ZERO);
        Quantity amount = ref.resource().startsWith("requests.")
                ? resources.request(name)
                : Stream.of(resources.limit(name), pod.spec().resources().limit(name), ofNode)
                        .filter(limit -> limit.signum() > 0)
                        .findFirst()
                        .orElse(Quantity.ZERO);
        ToLongFunction<Quantity> units = name.equals(ResourceRequirements.CPU) ? Quantity::millis : Quantity::value;
        return Long.toString(-Math.floorDiv(-units.applyAsLong(amount), units.applyAsLong(ref.divisor())));
    }
}
