package io.cglet.agent.managers.probe;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.cglet.agent.model.api.Action;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HexFormat;
import java.util.Locale;
import java.util.Objects;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A URL as Go's {@code net/url} reads it, which takes much that {@link java.net.URI} refuses. Each character stands for one
 * byte.
 *
 * @param user the name and password before the host, still escaped
 * @param authority the host, and the port if there is one
 * @param path escaped
 * @param query empty, or with its question mark
 */
record ProbeUrl(String scheme, Optional<String> user, String authority, String path, String query) {
    private static final Pattern PARTS = Pattern.compile(
            "(?:(?<scheme>[a-zA-Z][a-zA-Z0-9+.-]*):)?(?://(?:(?<user>[^/?#]*)@)?(?<authority>[^/?#]*))?"
                    + "(?<path>[^?#]*)(?<query>[^#]*)(?<fragment>.*)",
            Pattern.DOTALL);
    private static final Pattern AUTHORITY = Pattern.compile("(?:\\[([^]]*)]|([^:\\[ ]*))(?::([0-9]{0,5}))?");
    private static final Pattern CONTROL = Pattern.compile("\\p{Cntrl}");
    private static final Pattern BAD_ESCAPE = Pattern.compile("%(?!\\p{XDigit}{2})");
    private static final Pattern ESCAPE = Pattern.compile("%(\\p{XDigit}{2})");
    private static final Pattern TO_ESCAPE = Pattern.compile("[^\\w.~$&+,/:;=@-]");
    private static final Pattern PASSES_AS_WRITTEN = Pattern.compile("[\\w.~$&+,/:;=@!'()*\\[\\]%-]*");

    /** The path may be a whole URL, whose scheme and host are dropped. One that is no URL is all escaped. */
    static ProbeUrl of(Action.HttpGet action, String host, int port) {
        String text = bytesOf(action.path());
        ProbeUrl given = parse(text).orElseGet(() -> new ProbeUrl("", Optional.empty(), "", escape(text), ""));
        return new ProbeUrl(
                action.scheme().name().toLowerCase(Locale.ROOT),
                given.user,
                authority(host, port),
                given.path.startsWith("/") ? given.path : "/" + given.path,
                given.query);
    }

    static String authority(String host, int port) {
        return (host.contains(":") ? "[" + host + "]" : host) + ":" + port;
    }

    static String bytesOf(String text) {
        return new String(text.getBytes(UTF_8), ISO_8859_1);
    }

    /** Of a relative reference, the scheme or the authority is empty. */
    static Optional<ProbeUrl> parse(String text) {
        Matcher parts = PARTS.matcher(text);
        if (!parts.matches() || CONTROL.matcher(text).find()) {
            return Optional.empty();
        }
        String scheme = Objects.requireNonNullElse(parts.group("scheme"), "");
        String authority = Objects.requireNonNullElse(parts.group("authority"), "");
        String path = parts.group("path");
        if (BAD_ESCAPE.matcher(path + " " + parts.group("fragment")).find()
                || !AUTHORITY.matcher(authority).matches()
                || (scheme.isEmpty() && path.split("/", -1)[0].contains(":"))) {
            return Optional.empty();
        }
        return Optional.of(new ProbeUrl(
                scheme.toLowerCase(Locale.ROOT),
                Optional.ofNullable(parts.group("user")),
                authority,
                PASSES_AS_WRITTEN.matcher(path).matches() ? path : escape(unescape(path)),
                // Go sends a space as it is, and most servers then answer 400.
                parts.group("query").replace(" ", "%20")));
    }

    private static String escape(String text) {
        return TO_ESCAPE
                .matcher(text)
                .replaceAll(found -> "%"
                        + HexFormat.of().withUpperCase().toHexDigits((byte)
                                found.group().charAt(0)));
    }

    static String unescape(String text) {
        return ESCAPE.matcher(text)
                .replaceAll(
                        found -> Matcher.quoteReplacement(Character.toString(Integer.parseInt(found.group(1), 16))));
    }

    /** As in RFC 3986, section 5.2. */
    ProbeUrl resolve(ProbeUrl to) {
        if (!to.scheme.isEmpty() || !to.authority.isEmpty()) {
            return new ProbeUrl(
                    to.scheme.isEmpty() ? scheme : to.scheme, to.user, to.authority, withoutDots(to.path), to.query);
        }
        if (to.path.isEmpty()) {
            return new ProbeUrl(scheme, user, authority, withoutDots(path), to.query.isEmpty() ? query : to.query);
        }
        String folder = to.path.startsWith("/") ? "" : path.substring(0, path.lastIndexOf('/') + 1);
        return new ProbeUrl(scheme, user, authority, withoutDots(folder + to.path), to.query);
    }

    private static String withoutDots(String path) {
        Deque<String> kept = new ArrayDeque<>();
        for (String segment : path.replaceFirst("^/", "").split("/", -1)) {
            if (segment.equals("..")) {
                kept.pollLast();
            } else if (!segment.equals(".")) {
                kept.add(segment);
            }
        }
        if (path.endsWith("/.") || path.endsWith("/..")) {
            kept.add("");
        }
        return "/" + String.join("/", kept);
    }

    ProbeUrl withoutTls() {
        return new ProbeUrl("http", user, authority, path, query);
    }

    boolean isHttps() {
        return scheme.equals("https");
    }

    String host() {
        return authority.replaceFirst(":[0-9]*$", "").replaceAll("[\\[\\]]", "");
    }

    int port() {
        String digits = authority.substring(authority.lastIndexOf(':') + 1);
        if (authority.contains(":") && digits.matches("[0-9]+")) {
            return Integer.parseInt(digits);
        }
        return isHttps() ? 443 : 80;
    }

    /** Without the user and password. */
    @Override
    public String toString() {
        return scheme + "://" + authority + path + query;
    }
}
