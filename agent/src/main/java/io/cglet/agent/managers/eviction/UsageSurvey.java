package io.cglet.agent.managers.eviction;

import io.cglet.agent.policy.eviction.Margin;
import io.cglet.agent.policy.eviction.UsageSample;
import java.util.concurrent.CompletableFuture;

/** Measures who has how much of one resource. Call it on the loop. */
interface UsageSurvey {
    /** One that needs no waiting is complete when it is returned. */
    CompletableFuture<UsageSample> sample(Margin margin);

    /** Sentences that say what holds the resource, for the latest sample. */
    CompletableFuture<String> holders(UsageSample sample);
}
