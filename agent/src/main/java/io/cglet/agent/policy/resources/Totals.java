package io.cglet.agent.policy.resources;

import java.math.BigInteger;
import java.util.HashMap;
import java.util.Map;

/** Running sums by key. They are exact, so that an amount which took one past the largest long can be taken out again. */
public final class Totals<K> {
    private static final BigInteger MOST = BigInteger.valueOf(Long.MAX_VALUE);

    private final Map<K, BigInteger> sums = new HashMap<>();

    public Totals<K> copy() {
        Totals<K> copy = new Totals<>();
        copy.sums.putAll(sums);
        return copy;
    }

    /** A negative amount takes out what was added. */
    public void add(K key, long amount) {
        sums.merge(key, BigInteger.valueOf(amount), BigInteger::add);
        sums.remove(key, BigInteger.ZERO);
    }

    /** Stops at the largest long. */
    public long get(K key) {
        return sums.getOrDefault(key, BigInteger.ZERO).min(MOST).longValue();
    }
}
