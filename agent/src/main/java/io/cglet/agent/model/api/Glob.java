package io.cglet.agent.model.api;

import com.fasterxml.jackson.annotation.JsonCreator;
import com.fasterxml.jackson.annotation.JsonValue;

/** A name in which {@code *} stands for any characters, and {@code ?} for one. */
public record Glob(@JsonValue String text) {
    @JsonCreator(mode = JsonCreator.Mode.DELEGATING)
    public Glob {}

    /** Not by a regular expression, which many stars would make take for ever. */
    public boolean matches(String name) {
        int at = 0;
        int star = -1;
        int resumeAt = 0;
        for (int i = 0; i < name.length(); ) {
            if (at < text.length() && text.charAt(at) == '*') {
                star = at++;
                resumeAt = i;
            } else if (at < text.length() && (text.charAt(at) == '?' || text.charAt(at) == name.charAt(i))) {
                at++;
                i++;
            } else if (star >= 0) {
                at = star + 1;
                i = ++resumeAt;
            } else {
                return false;
            }
        }
        return text.substring(at).chars().allMatch(c -> c == '*');
    }

    public boolean isLiteral() {
        return !text.contains("*") && !text.contains("?");
    }

    @Override
    public String toString() {
        return text;
    }
}
