package io.cglet.agent.model.api;

import com.fasterxml.jackson.annotation.JsonSubTypes;
import com.fasterxml.jackson.annotation.JsonTypeInfo;

/** An object that says what pods may ask for, or what they get. Applied ones are stored as these records stand. */
@JsonTypeInfo(use = JsonTypeInfo.Id.SIMPLE_NAME, property = "kind")
@JsonSubTypes({
    @JsonSubTypes.Type(LimitRange.class),
    @JsonSubTypes.Type(ResourceQuota.class),
    @JsonSubTypes.Type(PriorityClass.class),
    @JsonSubTypes.Type(RuntimeClass.class),
    @JsonSubTypes.Type(PersistentVolumeClaim.class),
    @JsonSubTypes.Type(PersistentVolume.class),
    @JsonSubTypes.Type(ResourcePolicy.class),
    @JsonSubTypes.Type(Service.class)
})
public sealed interface Policy
        permits LimitRange,
                ResourceQuota,
                PriorityClass,
                RuntimeClass,
                PersistentVolumeClaim,
                PersistentVolume,
                ResourcePolicy,
                Service {
    NamespacedName key();

    /** As a manifest names it. */
    default String kind() {
        return getClass().getSimpleName();
    }
}
