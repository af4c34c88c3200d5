package io.cglet.agent.policy.environment;

import java.util.Map;

/** Kubernetes' {@code $(NAME)} references. */
public final class Expansion {
    /** Linux takes no longer argument or variable, and without a bound a few self-references would fill the heap. */
    static final int MAX_CHARS = 128 << 10;

    private Expansion() {}

    /** {@code $$} is one {@code $}; a reference to an unknown name stays as it is. A result past the bound is cut. */
    public static String expand(String text, Map<String, String> values) {
        StringBuilder result = new StringBuilder();
        int lastClose = text.lastIndexOf(')');
        int at = 0;
        while (at < text.length() && result.length() <= MAX_CHARS) {
            if (text.startsWith("$$", at)) {
                result.append('$');
                at += 2;
            } else if (text.startsWith("$(", at) && at < lastClose) {
                int close = text.indexOf(')', at);
                result.append(values.getOrDefault(text.substring(at + 2, close), text.substring(at, close + 1)));
                at = close + 1;
            } else {
                result.append(text.charAt(at++));
            }
        }
        return result.toString();
    }
}
