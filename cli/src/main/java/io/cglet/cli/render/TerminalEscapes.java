package io.cglet.cli.render;

import com.fasterxml.jackson.core.SerializableString;
import com.fasterxml.jackson.core.io.CharacterEscapes;
import com.fasterxml.jackson.core.io.SerializedString;
import org.jspecify.annotations.Nullable;

/** JSON has to escape only the controls below a space. A terminal also obeys those from U+0080 up. */
final class TerminalEscapes extends CharacterEscapes {
    private static final long serialVersionUID = 1;

    @Override
    public int[] getEscapeCodesForAscii() {
        return standardAsciiEscapesForJSON();
    }

    @Override
    public @Nullable SerializableString getEscapeSequence(int character) {
        String plain = Character.toString(character);
        String safe = Text.safe(plain);
        return safe.equals(plain) ? null : new SerializedString(safe);
    }
}
