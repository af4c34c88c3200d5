package io.cglet.agent.base;

import java.util.UUID;
import java.util.regex.Pattern;

/** Pod UIDs, which name cgroups and folders. Only what is named by one is ever collected as an orphan. */
public final class Uids {
    private static final Pattern UID = Pattern.compile("[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}");

    private Uids() {}

    public static String next() {
        return UUID.randomUUID().toString();
    }

    public static boolean isUid(String text) {
        return UID.matcher(text).matches();
    }
}
