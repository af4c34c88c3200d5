package io.cglet.agent.model.api;

import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** The {@link Policy} objects that the sources hold. */
public record Policies(List<Policy> all) {
    public static final Policies NONE = new Policies(List.of());

    public Policies {
        all = all.stream()
                .sorted(Comparator.comparing(Policy::key).thenComparing(Policy::kind))
                .toList();
    }

    <T extends Policy> Stream<T> of(Class<T> kind) {
        return all.stream().filter(kind::isInstance).map(kind::cast);
    }

    public List<LimitRange> limitRanges(String namespace) {
        return of(LimitRange.class)
                .filter(it -> it.key().namespace().equals(namespace))
                .toList();
    }

    public List<Service> services() {
        return of(Service.class).toList();
    }

    public List<ResourcePolicy> resourcePolicies() {
        return of(ResourcePolicy.class).toList();
    }

    public List<ResourceQuota> quotas() {
        return of(ResourceQuota.class).toList();
    }

    public Optional<RuntimeClass> runtimeClassOf(Pod pod) {
        return pod.spec()
                .runtimeClassName()
                .flatMap(name -> of(RuntimeClass.class)
                        .filter(it -> it.key().name().equals(name))
                        .findFirst());
    }

    /** The pod as an API server would store it: with its classes' priority and overhead, and its namespace's default resources. */
    public Pod defaulted(Pod pod) {
        List<LimitRange> ranges = limitRanges(pod.key().namespace());
        Optional<PriorityClass> priority = pod.spec().priorityClassName().isPresent()
                ? of(PriorityClass.class)
                        .filter(it -> it.key()
                                .name()
                                .equals(pod.spec().priorityClassName().get()))
                        .findFirst()
                : of(PriorityClass.class)
                        .filter(PriorityClass::globalDefault)
                        .min(Comparator.comparingInt(PriorityClass::value));
        Optional<RuntimeClass> runtimeClass = runtimeClassOf(pod);
        if (ranges.isEmpty() && priority.isEmpty() && runtimeClass.isEmpty()) {
            return pod;
        }
        ObjectNode document = pod.document();
        ObjectNode spec = document.withObjectProperty("spec");
        priority.filter(it -> !spec.has("priority")).ifPresent(it -> {
            spec.put("priorityClassName", it.key().name()).put("priority", it.value());
            if (!it.preempts()) {
                spec.put("preemptionPolicy", "Never");
            }
        });
        runtimeClass.ifPresent(it -> it.applyTo(spec));
        LimitRanges.fillIn(document, ranges);
        return Pod.of(document);
    }
}
