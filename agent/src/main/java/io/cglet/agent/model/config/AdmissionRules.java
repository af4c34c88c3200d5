package io.cglet.agent.model.config;

import io.cglet.agent.model.api.Quantity;
import io.cglet.agent.model.api.Taint;
import io.cglet.agent.model.document.Field;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * What the node offers pods and asks of them.
 *
 * @param labels besides the three that every node has
 * @param extendedResources how many there are of each
 * @param required what every container must state, such as {@code limits.memory}
 */
public record AdmissionRules(
        Map<String, String> labels, List<Taint> taints, Map<String, Long> extendedResources, List<String> required) {
    static final AdmissionRules NONE = new AdmissionRules(Map.of(), List.of(), Map.of(), List.of());

    static AdmissionRules read(Field root) {
        Field own = root.get("cglet");
        Map<String, String> labels = new TreeMap<>();
        own.get("nodeLabels").entries().forEach(label -> labels.put(label.name(), label.text()));
        Map<String, Long> extended = new TreeMap<>();
        for (Field resource : own.get("extendedResources").entries()) {
            Quantity count = resource.quantityOrZero();
            if (!resource.name().contains("/") || resource.name().contains("kubernetes.io/")) {
                resource.error("is not the name of an extended resource", "write for example example.com/gpu");
            } else if (count.signum() < 0 || !count.isWhole()) {
                resource.error(resource.text() + " is not a whole number of 0 or more", "");
            }
            extended.put(resource.name(), count.value());
        }
        return new AdmissionRules(
                labels,
                root.get("registerWithTaints").items().stream()
                        .map(it -> new Taint(
                                it.get("key").text(),
                                it.get("value").text(),
                                it.get("effect").text()))
                        .toList(),
                extended,
                own.get("requireResources").items().stream()
                        .filter(Field::hasText)
                        .map(Field::text)
                        .toList());
    }
}
