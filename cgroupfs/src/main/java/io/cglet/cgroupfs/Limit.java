package io.cglet.cgroupfs;

import java.util.OptionalLong;

/** A number, or no limit at all. The unit is in the name or the documentation of whatever holds it. */
public record Limit(OptionalLong value) implements Comparable<Limit> {
    public static final Limit UNLIMITED = new Limit(OptionalLong.empty());

    public Limit {
        if (value.orElse(0) < 0) {
            throw new IllegalArgumentException("a limit cannot be negative: " + value.getAsLong());
        }
    }

    public static Limit of(long value) {
        return new Limit(OptionalLong.of(value));
    }

    public static Limit of(Bytes bytes) {
        return of(bytes.value());
    }

    public boolean isUnlimited() {
        return value.isEmpty();
    }

    public long orElse(long ifUnlimited) {
        return value.orElse(ifUnlimited);
    }

    /** The tighter of the two. */
    public Limit min(Limit other) {
        return compareTo(other) <= 0 ? this : other;
    }

    /** Unlimited is above every number. */
    @Override
    public int compareTo(Limit other) {
        if (isUnlimited() || other.isUnlimited()) {
            return Boolean.compare(isUnlimited(), other.isUnlimited());
        }
        return Long.compare(value.getAsLong(), other.value.getAsLong());
    }

    /** The number, or {@code max}. */
    @Override
    public String toString() {
        return isUnlimited() ? "max" : Long.toString(value.getAsLong());
    }
}
