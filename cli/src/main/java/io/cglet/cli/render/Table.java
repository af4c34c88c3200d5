package io.cglet.cli.render;

import java.io.PrintStream;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Aligned columns. Cells are made {@linkplain Text#safe safe} here. */
public final class Table {
    private int gap = 3;
    private final List<List<String>> rows = new ArrayList<>();

    public Table(List<String> headings) {
        add(headings);
    }

    /** From rows that each map the same headings, in order, to their cells. There must be at least one. */
    public static Table of(List<Map<String, String>> rows) {
        Table table = new Table(List.copyOf(rows.get(0).keySet()));
        rows.forEach(row -> table.add(List.copyOf(row.values())));
        return table;
    }

    /** For a table of many columns. */
    public Table narrow() {
        gap = 2;
        return this;
    }

    public void add(List<String> cells) {
        List<String> safe = new ArrayList<>(cells);
        safe.replaceAll(Text::safe);
        rows.add(safe);
    }

    public void print(PrintStream out) {
        int[] widths = new int[rows.get(0).size()];
        for (List<String> row : rows) {
            for (int i = 0; i < widths.length; i++) {
                widths[i] = Math.max(widths[i], row.get(i).length());
            }
        }
        for (List<String> row : rows) {
            StringBuilder line = new StringBuilder();
            for (int i = 0; i < widths.length; i++) {
                line.append(row.get(i)).append(" ".repeat(widths[i] - row.get(i).length() + gap));
            }
            out.println(line.toString().stripTrailing());
        }
    }
}
