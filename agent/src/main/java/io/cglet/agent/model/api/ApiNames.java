package io.cglet.agent.model.api;

import java.util.Locale;
import java.util.Optional;

/** How the API spells an enum's constants: {@code ON_FAILURE} is {@code OnFailure}. */
public final class ApiNames {
    private ApiNames() {}

    public static String of(Enum<?> constant) {
        StringBuilder name = new StringBuilder();
        for (String word : constant.name().split("_", -1)) {
            name.append(word.charAt(0)).append(word.substring(1).toLowerCase(Locale.ROOT));
        }
        return name.toString();
    }

    public static <T extends Enum<T>> Optional<T> find(T[] constants, String name) {
        for (T constant : constants) {
            if (of(constant).equals(name)) {
                return Optional.of(constant);
            }
        }
        return Optional.empty();
    }
}
