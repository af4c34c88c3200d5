package io.cglet.agent.managers.probe;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.cglet.agent.model.api.Action;
import io.cglet.agent.model.api.KubernetesVersion;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.regex.Pattern;

/**
 * The request that a kubelet makes of an {@code httpGet}. Each character stands for one byte.
 *
 * @param headers by their names in Go's spelling, such as {@code X-Api-Key}
 * @param referer the URL that redirected here
 */
record GetRequest(ProbeUrl url, SortedMap<String, List<String>> headers, Optional<String> referer, int redirects) {

    private static final Pattern WORD_START = Pattern.compile("(^|-)[a-z]");
    private static final Pattern CONTROL = Pattern.compile("[\\p{Cntrl}&&[^\t]]");
    private static final Pattern HOST = Pattern.compile("[\\w!$%&'()*+,.:;=\\[\\]~-]*");
    private static final Set<String> NOT_AS_GIVEN =
            Set.of("Host", "User-Agent", "Content-Length", "Transfer-Encoding", "Trailer");

    static GetRequest of(Action.HttpGet action, String host, int port, boolean isHook) {
        SortedMap<String, List<String>> headers = new TreeMap<>();
        for (Action.Header header : action.httpHeaders()) {
            String name = WORD_START
                    .matcher(header.name().toLowerCase(Locale.ROOT))
                    .replaceAll(start -> start.group().toUpperCase(Locale.ROOT));
            headers.computeIfAbsent(name, any -> new ArrayList<>()).add(ProbeUrl.bytesOf(header.value()));
        }
        headers.putIfAbsent(
                "User-Agent", List.of((isHook ? "kube-lifecycle/" : "kube-probe/") + KubernetesVersion.SHORT));
        headers.putIfAbsent("Accept", List.of("*/*"));
        headers.computeIfPresent("Accept", (name, values) -> values.get(0).isEmpty() ? null : values);
        return new GetRequest(ProbeUrl.of(action, host, port), headers, Optional.empty(), 0);
    }

    /** The name of a header whose value could end its line. */
    Optional<String> invalidHeader() {
        return headers.entrySet().stream()
                .filter(header -> header.getValue().stream().anyMatch(CONTROL.asPredicate()))
                .map(Map.Entry::getKey)
                .findFirst();
    }

    private String first(String name) {
        return headers.getOrDefault(name, List.of("")).get(0);
    }

    private SortedMap<String, List<String>> without(String name) {
        SortedMap<String, List<String>> rest = new TreeMap<>(headers);
        rest.remove(name);
        return rest;
    }

    /** The manifest's Host goes along unless the location is a whole URL. */
    GetRequest redirectedTo(ProbeUrl location) {
        ProbeUrl next = url.resolve(location);
        return new GetRequest(
                next,
                location.scheme().isEmpty() ? headers : without("Host"),
                Optional.of(url.toString()).filter(any -> next.isHttps() || !url.isHttps()),
                redirects + 1);
    }

    /** What was meant for TLS only is not sent in the clear. */
    GetRequest withoutTls() {
        return new GetRequest(url.withoutTls(), without("Authorization"), referer, redirects);
    }

    String target() {
        return url.path() + url.query();
    }

    /** Go sends an empty one in place of one that is invalid. */
    String host() {
        String host = first("Host").isEmpty() ? url.authority() : first("Host");
        return HOST.matcher(host).matches() ? host : "";
    }

    boolean asksForUpgrade() {
        return !first("Upgrade").isEmpty() && connectionHas("upgrade");
    }

    private boolean connectionHas(String token) {
        return List.of(first("Connection").toLowerCase(Locale.ROOT).split("[ \t,]+", -1))
                .contains(token);
    }

    /** All but Host, in the order in which Go sends them. */
    List<Action.Header> fields() {
        SortedMap<String, List<String>> all = new TreeMap<>(headers);
        referer.ifPresent(from -> all.putIfAbsent("Referer", List.of(from)));
        url.user()
                .map(user -> ProbeUrl.unescape(user.contains(":") ? user : user + ":"))
                .map(login -> "Basic " + Base64.getEncoder().encodeToString(login.getBytes(ISO_8859_1)))
                .ifPresent(basic -> all.putIfAbsent("Authorization", List.of(basic)));
        all.keySet().removeAll(NOT_AS_GIVEN);

        List<Action.Header> fields = new ArrayList<>();
        if (!first("User-Agent").isEmpty()) {
            fields.add(new Action.Header("User-Agent", first("User-Agent").strip()));
        }
        all.forEach((name, values) -> values.forEach(value -> fields.add(new Action.Header(name, value.strip()))));
        if (!connectionHas("close") && !asksForUpgrade()) {
            fields.add(new Action.Header("Connection", "close"));
        }
        return fields;
    }
}
