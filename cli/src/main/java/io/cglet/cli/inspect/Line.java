package io.cglet.cli.inspect;

import io.cglet.cli.render.Terminal;
import java.util.Optional;

/** A line of {@linkplain Text#safe safe} text, in at most one style. */
record Line(String text, Optional<Terminal.Style> style) {
    static final Line BLANK = new Line("", Optional.empty());
}
