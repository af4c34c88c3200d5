package io.cglet.cli.render;

import java.io.PrintStream;
import java.util.ArrayList;
import java.util.List;

/** Aligned columns. Cells are made {@linkplain Text#safe safe} here. */
public final class Table {
    private static final int GAP = 3;

    private final List<List<String>> rows = new ArrayList<>();

    public Table(List<String> headings) {
        add(headings);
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
