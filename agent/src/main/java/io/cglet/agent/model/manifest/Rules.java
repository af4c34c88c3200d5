package io.cglet.agent.model.manifest;

import io.cglet.agent.model.document.Field;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Checks that many parts of a manifest share. */
final class Rules {
    private Rules() {}

    static void require(Field field) {
        if (!field.hasText()) {
            field.error("is required", "");
        }
    }

    static void forbid(Field field, String reason, String fix) {
        if (field.isPresent()) {
            field.error(reason, fix);
        }
    }

    static void notNegative(Field parent, String... names) {
        for (String name : names) {
            parent.get(name).requireRange(0, Long.MAX_VALUE);
        }
    }

    static void unique(Field field, Map<String, Field> seen) {
        Field first = field.hasText() ? seen.putIfAbsent(field.text(), field) : null;
        if (first != null) {
            field.error(
                    "duplicate \"" + field.text() + "\": it is already used on line " + first.line(),
                    "change one of them");
        }
    }

    static void exactlyOne(Field parent, String... names) {
        List<String> present =
                Stream.of(names).filter(name -> parent.get(name).isPresent()).toList();
        if (present.isEmpty()) {
            parent.error("needs one of " + String.join(", ", names), "");
        } else if (present.size() > 1) {
            parent.get(present.get(1)).error("cannot be set together with " + present.get(0), "keep one of them");
        }
    }

    static void noParentSteps(Field path) {
        if (("/" + path.text() + "/").contains("/../")) {
            path.error("must not contain \"..\"", "");
        }
    }

    static void relativePath(Field path) {
        if (path.text().startsWith("/")) {
            path.error("must be a relative path", "remove the leading /");
        }
        noParentSteps(path);
    }
}
