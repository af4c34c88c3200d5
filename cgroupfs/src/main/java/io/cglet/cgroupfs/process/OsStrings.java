package io.cglet.cgroupfs.process;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.CharsetDecoder;

/**
 * Arguments and variables are bytes to Linux. A string holds them as UTF-8 text in which each byte that is not UTF-8
 * stands as a lone surrogate from U+DC80 to U+DCFF, as in Python's {@code surrogateescape}.
 */
public final class OsStrings {
    private static final int ESCAPE = 0xdc00;

    private OsStrings() {}

    public static String decode(byte[] bytes) {
        ByteBuffer in = ByteBuffer.wrap(bytes);
        CharBuffer out = CharBuffer.allocate(bytes.length);
        CharsetDecoder decoder = UTF_8.newDecoder();
        while (decoder.decode(in, out, true).isError()) {
            out.put((char) (ESCAPE | Byte.toUnsignedInt(in.get())));
        }
        return out.flip().toString();
    }

    public static byte[] encode(String text) {
        if (isUtf8(text)) {
            return text.getBytes(UTF_8);
        }
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        text.codePoints().forEach(point -> {
            if (isEscape(point)) {
                bytes.write(point - ESCAPE);
            } else {
                bytes.writeBytes(Character.toString(point).getBytes(UTF_8));
            }
        });
        return bytes.toByteArray();
    }

    public static boolean isUtf8(String text) {
        return text.codePoints().noneMatch(OsStrings::isEscape);
    }

    private static boolean isEscape(int point) {
        return point >= ESCAPE + 0x80 && point <= ESCAPE + 0xff;
    }
}
