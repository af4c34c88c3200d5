package io.cglet.agent.model.config;

/** An amount, or a share of some capacity. */
public sealed interface Threshold {
    Threshold NONE = new Amount(0);

    long of(long capacity);

    /** A fixed amount. */
    record Amount(long amount) implements Threshold {
        @Override
        public long of(long capacity) {
            return amount;
        }
    }

    /** A fraction of capacity. It is a float because the kubelet's is, which shows in the result. */
    record Share(float fraction) implements Threshold {
        @Override
        public long of(long capacity) {
            return (long) ((double) capacity * fraction);
        }
    }
}
