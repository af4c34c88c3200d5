package io.cglet.cli.render;

import java.io.PrintStream;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Aligned columns. Cells are made {@linkplain Text#safe safe} here. */
public final class Table {
    private static final int GAP = 3;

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

    public void add(List<String> cells) {
        rows.add(cells.stream().map(Text::safe).toList());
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
                line.append(row.get(i)).append(" ".repeat(widths[i] - row.get(i).length() + GAP));
            }
            out.println(line.toString().stripTrailing());
        }
    }
}
