package io.cglet.agent.policy.resources;

/** The cgroups above the pods. Guaranteed pods sit directly below the root. */
public record TierPlan(PlannedCgroup root, PlannedCgroup burstable, PlannedCgroup bestEffort) {}
