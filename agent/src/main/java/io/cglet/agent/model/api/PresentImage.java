package io.cglet.agent.model.api;

import java.util.List;

/**
 * An image that the runtime has.
 *
 * @param names its digests, and then its tags
 */
public record PresentImage(List<String> names, long sizeBytes) {}
