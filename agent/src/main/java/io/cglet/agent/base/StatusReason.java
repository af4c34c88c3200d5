package io.cglet.agent.base;

/** Why something cannot go ahead: a reason in Kubernetes' vocabulary, and a message for people. */
public record StatusReason(String reason, String message) {}
