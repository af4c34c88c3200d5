package io.cglet.agent.model.manifest;

import io.cglet.agent.model.api.Quantity;
import io.cglet.agent.model.document.Field;
import io.cglet.agent.model.document.Spelling;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A container's {@code env} and {@code envFrom}. */
final class EnvRules {
    private static final List<String> POD_FIELDS = List.of(
            "metadata.name",
            "metadata.namespace",
            "metadata.uid",
            "spec.nodeName",
            "spec.serviceAccountName",
            "status.hostIP",
            "status.hostIPs",
            "status.podIP",
            "status.podIPs");
    private static final Pattern KEYED_FIELD = Pattern.compile("metadata\\.(labels|annotations)\\['(.*)'\\]");
    private static final List<String> RESOURCES = List.of(
            "limits.cpu",
            "limits.memory",
            "limits.ephemeral-storage",
            "requests.cpu",
            "requests.memory",
            "requests.ephemeral-storage");
    private static final List<String> CPU_DIVISORS = List.of("1m", "1");
    private static final List<String> BYTE_DIVISORS =
            List.of("1", "1k", "1M", "1G", "1T", "1P", "1E", "1Ki", "1Mi", "1Gi", "1Ti", "1Pi", "1Ei");

    private EnvRules() {}

    static void check(Field container, Field volumes) {
        Map<String, Field> seen = new HashMap<>();
        for (Field variable : container.get("env").items()) {
            Field name = variable.get("name");
            Names.VARIABLE.check(name);
            Field earlier = seen.put(name.text(), name);
            if (earlier != null) {
                name.warn("hides the variable of the same name on line " + earlier.line(), "");
            }
            Field source = variable.get("valueFrom");
            if (source.isPresent()) {
                if (variable.get("value").hasText()) {
                    source.error("cannot be set together with value", "keep one of them");
                }
                source(source);
                file(source.get("fileKeyRef"), volumes);
            }
        }
        for (Field source : container.get("envFrom").items()) {
            Names.VARIABLE.check(source.get("prefix"));
            Rules.exactlyOne(source, "configMapRef", "secretRef");
            reference(source.get("configMapRef"));
            reference(source.get("secretRef"));
        }
    }

    private static void source(Field source) {
        Rules.exactlyOne(source, "fieldRef", "resourceFieldRef", "configMapKeyRef", "secretKeyRef", "fileKeyRef");
        for (String kind : List.of("configMapKeyRef", "secretKeyRef")) {
            reference(source.get(kind));
            Names.DATA_KEY.check(source.get(kind, "key"));
        }
        Field version = source.get("fieldRef", "apiVersion");
        if (version.hasText() && !version.is("v1")) {
            version.error("must be v1", "");
        }
        Field path = source.get("fieldRef", "fieldPath");
        Matcher keyed = KEYED_FIELD.matcher(path.text());
        if (keyed.matches()) {
            String key = keyed.group(2);
            Names.QUALIFIED.check(path, keyed.group(1).equals("labels") ? key : key.toLowerCase(Locale.ROOT));
        } else if (path.hasText() && !POD_FIELDS.contains(path.text())) {
            List<String> known = new ArrayList<>(POD_FIELDS);
            known.addAll(List.of("metadata.labels['KEY']", "metadata.annotations['KEY']"));
            path.error("\"" + path.text() + "\" cannot be put in a variable", Spelling.suggest(path.text(), known));
        }
        resource(source.get("resourceFieldRef"));
    }

    private static void file(Field reference, Field volumes) {
        Names.VARIABLE.check(reference.get("key"));
        Rules.noParentSteps(reference.get("path"));
        Field name = reference.get("volumeName");
        Optional<Field> volume = volumes.items().stream()
                .filter(it -> it.get("name").is(name.text()))
                .findFirst();
        if (name.hasText() && volume.isEmpty()) {
            name.error(
                    "there is no volume \"" + name.text() + "\"", "add an emptyDir of that name to the pod's volumes");
        } else if (volume.filter(it -> !isEmptyDir(it)).isPresent()) {
            name.error("the volume \"" + name.text() + "\" is not an emptyDir", "");
        }
    }

    /** So is a volume that names no source. */
    private static boolean isEmptyDir(Field volume) {
        return volume.entries().stream()
                .noneMatch(it -> it.isMapping() && !it.name().equals("emptyDir"));
    }

    private static void resource(Field reference) {
        Field resource = reference.get("resource");
        String name = resource.text();
        if (resource.hasText()
                && !RESOURCES.contains(name)
                && !name.startsWith("limits.hugepages-")
                && !name.startsWith("requests.hugepages-")) {
            resource.error("\"" + name + "\" cannot be put in a variable", Spelling.suggest(name, RESOURCES));
        }
        Field divisor = reference.get("divisor");
        List<String> allowed = name.endsWith(".cpu") ? CPU_DIVISORS : BYTE_DIVISORS;
        Quantity amount = divisor.quantityOrZero();
        if (amount.signum() != 0 && !allowed.contains(amount.toString())) {
            divisor.error(divisor.text() + " is not a divisor for " + name, "use one of " + String.join(", ", allowed));
        }
    }

    private static void reference(Field reference) {
        if (reference.isPresent()) {
            Rules.require(reference.get("name"));
            Names.DNS_SUBDOMAIN.check(reference.get("name"));
        }
    }
}
