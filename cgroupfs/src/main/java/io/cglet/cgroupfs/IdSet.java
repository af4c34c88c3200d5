package io.cglet.cgroupfs;

import java.util.BitSet;
import java.util.StringJoiner;
import java.util.function.BiConsumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The numbers of some CPUs or NUMA nodes, or other small numbers. Its text is the kernel's list format, such as {@code 0-3,8}. */
public final class IdSet {
    public static final IdSet EMPTY = new IdSet(new BitSet());

    private static final Pattern RANGE = Pattern.compile("([0-9]{1,5})(?:-([0-9]{1,5}))?");

    private final BitSet ids;

    private IdSet(BitSet ids) {
        this.ids = ids;
    }

    public static IdSet of(IntStream ids) {
        return new IdSet(ids.collect(BitSet::new, BitSet::set, BitSet::or));
    }

    /**
     * Reads a list, in any order.
     *
     * @throws IllegalArgumentException if the text is not one
     */
    public static IdSet parse(String text) {
        BitSet ids = new BitSet();
        for (String part : text.isBlank() ? new String[0] : text.split(",", -1)) {
            Matcher range = RANGE.matcher(part.strip());
            int first = range.matches() ? Integer.parseInt(range.group(1)) : -1;
            int last = first < 0 || range.group(2) == null ? first : Integer.parseInt(range.group(2));
            if (first < 0 || last < first) {
                throw new IllegalArgumentException("\"" + text + "\" is not a list such as 0-1,4");
            }
            ids.set(first, last + 1);
        }
        return new IdSet(ids);
    }

    /** In rising order. */
    public IntStream stream() {
        return ids.stream();
    }

    public int size() {
        return ids.cardinality();
    }

    public boolean isEmpty() {
        return ids.isEmpty();
    }

    /** The lowest number, or -1 if there is none. */
    public int first() {
        return ids.nextSetBit(0);
    }

    public boolean contains(int id) {
        return ids.get(id);
    }

    public IdSet plus(int id) {
        return plus(of(IntStream.of(id)));
    }

    public boolean containsAll(IdSet other) {
        return other.minus(this).isEmpty();
    }

    public IdSet plus(IdSet other) {
        return combined(BitSet::or, other);
    }

    public IdSet minus(IdSet other) {
        return combined(BitSet::andNot, other);
    }

    public IdSet within(IdSet other) {
        return combined(BitSet::and, other);
    }

    private IdSet combined(BiConsumer<BitSet, BitSet> operation, IdSet other) {
        BitSet result = (BitSet) ids.clone();
        operation.accept(result, other.ids);
        return new IdSet(result);
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof IdSet that && ids.equals(that.ids);
    }

    @Override
    public int hashCode() {
        return ids.hashCode();
    }

    @Override
    public String toString() {
        StringJoiner ranges = new StringJoiner(",");
        for (int first = first(); first >= 0; first = ids.nextSetBit(ids.nextClearBit(first))) {
            int last = ids.nextClearBit(first) - 1;
            ranges.add(first == last ? Integer.toString(first) : first + "-" + last);
        }
        return ranges.toString();
    }
}
