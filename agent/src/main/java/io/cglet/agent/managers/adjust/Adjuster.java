package io.cglet.agent.managers.adjust;

import io.cglet.agent.model.api.AdjustmentAnnotations;
import io.cglet.cgroupfs.time.Moment;
import java.util.Map;
import java.util.Optional;

/** Acts on one annotation. The loop calls it, with the running workloads that have any of them. */
interface Adjuster {
    /** Returns when to be called again at the latest. */
    Optional<Moment> sync(Map<Adjustable, AdjustmentAnnotations> asking, Moment now);
}
