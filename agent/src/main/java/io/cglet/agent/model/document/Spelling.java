package io.cglet.agent.model.document;

import java.util.Collection;
import java.util.Locale;
import java.util.Optional;

/** Finds the name that was probably meant. */
public final class Spelling {
    private Spelling() {}

    /** The nearest name, if it is within about one edit in three letters. Case is ignored. */
    public static Optional<String> closest(String typed, Collection<String> names) {
        return within(Math.max(1, Math.min(3, typed.length() / 3)), typed, names);
    }

    /** The nearest name that takes at most this many insertions, deletions, replacements or swaps. */
    public static Optional<String> within(int edits, String typed, Collection<String> names) {
        Optional<String> best = Optional.empty();
        int least = edits + 1;
        for (String name : names) {
            if (Math.abs(name.length() - typed.length()) <= edits) {
                int distance = distance(typed.toLowerCase(Locale.ROOT), name.toLowerCase(Locale.ROOT));
                if (distance < least) {
                    least = distance;
                    best = Optional.of(name);
                }
            }
        }
        return best;
    }

    /** A fix that offers the likely name, or else all of them. */
    public static String suggest(String typed, Collection<String> names) {
        return closest(typed, names)
                .map(Spelling::didYouMean)
                .orElseGet(() -> "use one of " + String.join(", ", names));
    }

    public static String didYouMean(String name) {
        return "did you mean \"" + name + "\"?";
    }

    private static int distance(String a, String b) {
        int[][] cost = new int[a.length() + 1][b.length() + 1];
        for (int i = 0; i <= a.length(); i++) {
            for (int j = 0; j <= b.length(); j++) {
                if (i == 0 || j == 0) {
                    cost[i][j] = i + j;
                    continue;
                }
                int replace = cost[i - 1][j - 1] + (a.charAt(i - 1) == b.charAt(j - 1) ? 0 : 1);
                cost[i][j] = Math.min(replace, Math.min(cost[i - 1][j], cost[i][j - 1]) + 1);
                if (i > 1 && j > 1 && a.charAt(i - 1) == b.charAt(j - 2) && a.charAt(i - 2) == b.charAt(j - 1)) {
                    cost[i][j] = Math.min(cost[i][j], cost[i - 2][j - 2] + 1);
                }
            }
        }
        return cost[a.length()][b.length()];
    }
}
