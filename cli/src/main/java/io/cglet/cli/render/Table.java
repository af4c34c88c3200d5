package io.cglet.cli.render;

import java.io.PrintStream;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;

/** Aligned columns. Cells are made {@linkplain Text#safe safe} here. */
public final class Table {
    private int gap = 3;
    private final int[] widths;
    private final List<List<String>> unprinted = new ArrayList<>();

    public Table(List<String> headings) {
        widths = new int[headings.size()];
        add(headings);
    }

    /** From rows that each map the same headings, in order, to their cells. There must be at least one. */
    public static Table of(List<Map<String, String>> rows) {
        return new Table(List.copyOf(rows.get(0).keySet())).addAll(rows);
    }

    /** For a table of many columns. */
    public Table narrow() {
        gap = 2;
        return this;
    }

    public Table addAll(List<Map<String, String>> rows) {
        rows.forEach(row -> add(List.copyOf(row.values())));
        return this;
    }

    public void add(List<String> cells) {
        List<String> safe = cells.stream().map(Text::safe).toList();
        Arrays.setAll(widths, i -> Math.max(widths[i], safe.get(i).length()));
        unprinted.add(safe);
    }

    /** Prints the rows that were added since the last call. Columns only ever widen. */
    public void print(PrintStream out) {
        for (List<String> row : unprinted) {
            StringBuilder line = new StringBuilder();
            for (int i = 0; i < widths.length; i++) {
                line.append(row.get(i)).append(" ".repeat(widths[i] - row.get(i).length() + gap));
            }
            out.println(line.toString().stripTrailing());
        }
        unprinted.clear();
    }
}
