package io.cglet.agent.policy.lifecycle;

import io.cglet.cgroupfs.time.Moment;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** The steps that are due for a pod, and when the next will be if nothing happens before. */
public record Plan(List<Step> steps, Optional<Moment> wakeAt) {
    /** Collects a plan for one moment. */
    static final class Draft {
        private final Moment now;
        private final List<Step> steps = new ArrayList<>();
        private Optional<Moment> wakeAt = Optional.empty();

        Draft(Moment now) {
            this.now = now;
        }

        void add(Step.Kind kind) {
            add(kind, "");
        }

        void add(Step.Kind kind, String container) {
            steps.add(new Step(kind, container));
        }

        /** Whether the time has come. If not, the plan wakes when it does. */
        boolean isDue(Moment at) {
            if (now.isBefore(at)) {
                wakeAt = Optional.of(Moment.earlier(at, wakeAt.orElse(at)));
                return false;
            }
            return true;
        }

        Plan build() {
            return new Plan(List.copyOf(steps), wakeAt);
        }
    }
}
