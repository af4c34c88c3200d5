package io.cglet.agent.model.api;

/** A mark on a node that keeps off the pods which do not tolerate it. The value may be empty. */
public record Taint(String key, String value, String effect) {
    public static final String NO_SCHEDULE = "NoSchedule";

    public boolean bars() {
        return !effect.equals("PreferNoSchedule");
    }

    @Override
    public String toString() {
        return key + (value.isEmpty() ? "" : "=" + value) + ":" + effect;
    }
}
