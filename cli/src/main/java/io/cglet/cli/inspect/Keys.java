package io.cglet.cli.inspect;

import java.io.IOException;
import org.jline.utils.NonBlockingReader;

/** Turns what a terminal sends into keys: a character, or one of these negative codes. */
final class Keys {
    static final int NONE = -100;
    static final int CLOSED = -101;
    static final int UP = -102;
    static final int DOWN = -103;
    static final int RIGHT = -104;
    static final int LEFT = -105;
    static final int PAGE_UP = -106;
    static final int PAGE_DOWN = -107;
    static final int HOME = -108;
    static final int END = -109;

    static final int ESCAPE = 27;
    static final int CONTROL_C = 3;
    static final int BACKSPACE = 8;
    static final int DELETE = 127;

    /** The rest of a sequence comes at once; a person's next key does not. */
    private static final long SEQUENCE_MILLIS = 50;

    private static final int LONGEST_SEQUENCE = 32;

    private Keys() {}

    static int read(NonBlockingReader input, long timeoutMillis) throws IOException {
        int first = input.read(timeoutMillis);
        if (first < 0) {
            return first == NonBlockingReader.EOF ? CLOSED : NONE;
        }
        int second = first == ESCAPE ? input.peek(SEQUENCE_MILLIS) : 0;
        if (second != '[' && second != 'O') {
            return first;
        }
        input.read();
        StringBuilder sequence = new StringBuilder();
        int next;
        do {
            next = input.read(SEQUENCE_MILLIS);
            sequence.append((char) next);
        } while (next >= ' ' && next < '@' && sequence.length() < LONGEST_SEQUENCE);
        return switch (sequence.toString()) {
            case "A" -> UP;
            case "B" -> DOWN;
            case "C" -> RIGHT;
            case "D" -> LEFT;
            case "5~" -> PAGE_UP;
            case "6~" -> PAGE_DOWN;
            case "H", "1~", "7~" -> HOME;
            case "F", "4~", "8~" -> END;
            default -> NONE;
        };
    }
}
