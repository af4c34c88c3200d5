package io.cglet.cli.inspect;

import io.cglet.cli.render.Terminal;

/** A line of {@linkplain Text#safe safe} text, in one style. */
record Line(String text, Terminal.Style style) {
    static final Line BLANK = new Line("", Terminal.Style.PLAIN);
}
