package io.cglet.agent.resources;

/** The cgroups above the pods. Guaranteed pods sit directly below the root. */
public record TierPlan(PlannedCgroup root, PlannedCgroup burstable, PlannedCgroup bestEffort) {}
