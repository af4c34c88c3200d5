package io.cglet.agent.source.apiserver;

import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.report.events.Event;
import java.util.Collections;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ReflectorTest {
    private final FakeApi api = new FakeApi();
    private final Reflector pods = new Reflector(api.context, "/pods", "a=b", key -> {});

    private static String page(String version, String more, String... names) {
        return "{kind: PodList, metadata: {resourceVersion: '%s', continue: '%s'}, items: [%s]}"
                .formatted(
                        version,
                        more,
                        Stream.of(names)
                                .map(name -> "{metadata: {name: " + name + "}}")
                                .collect(Collectors.joining(", ")));
    }

    private List<String> names() {
        return pods.objects().keySet().stream()
                .map(NamespacedName::name)
                .sorted()
                .toList();
    }

    private void send(String type, String object) {
        api.lastWatch().events().accept(FakeApi.json("{type: " + type + ", object: " + object + "}"));
        api.advanceSeconds(0);
    }

    private void begin() {
        api.answers.addAll(List.of(page("5", "next", "a"), page("5", "", "b")));
        pods.start();
        api.advanceSeconds(0);
    }

    @Test
    void listsInPagesAndResumesItsWatchFromABookmark() {
        begin();
        send("ADDED", "{metadata: {name: c, resourceVersion: '6'}}");
        send("DELETED", "{metadata: {name: a, resourceVersion: '7'}}");
        send("BOOKMARK", "{metadata: {resourceVersion: '90'}}");
        api.lastWatch().ended().completeExceptionally(FakeApi.failure(0, 0));
        api.advanceSeconds(2);

        assertThat(names()).containsExactly("b", "c");
        assertThat(api.requests)
                .containsExactly(
                        "GET /pods?fieldSelector=a%3Db&limit=250",
                        "GET /pods?fieldSelector=a%3Db&limit=250&continue=next");
        assertThat(api.watches)
                .map(watch -> watch.path().replaceFirst(".*resourceVersion=", ""))
                .containsExactly("5", "90");
    }

    @Test
    void whenTheServerIsBackAWaitEndsAtOnceAndLeadsToOneWatch() {
        begin();
        for (int i = 0; i < 6; i++) {
            api.advanceSeconds(i == 0 ? 0 : 30);
            api.lastWatch().ended().completeExceptionally(FakeApi.failure(0, 0));
            api.advanceSeconds(0);
        }
        int before = api.watches.size();

        pods.reconnect();
        api.advanceSeconds(0);
        assertThat(api.watches).hasSize(before + 1);

        api.advanceSeconds(60);
        assertThat(api.watches).hasSize(before + 1);
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void afterGoneOnlyACompleteListDropsAnything(boolean withinTheStream) {
        begin();
        api.answers.addAll(List.of(
                page("8", "next", "b"),
                FakeApi.failure(410, 60),
                "{kind: Status}",
                FakeApi.failure(429, 120),
                page("9", "", "b")));
        if (withinTheStream) {
            send("ERROR", "{kind: Status, code: 410}");
        } else {
            api.lastWatch().ended().completeExceptionally(FakeApi.failure(410, 0));
        }

        api.advanceSeconds(179);
        assertThat(api.answers).hasSize(1);
        assertThat(names()).containsExactly("a", "b");
        api.advanceSeconds(15);
        assertThat(names()).containsExactly("b");
        assertThat(api.lastWatch().path()).endsWith("resourceVersion=9");
    }

    @Test
    void aLongAbsenceIsOneEventAndTwoToFourTriesAMinute() {
        api.answers.addAll(Collections.nCopies(100, FakeApi.failure(0, 0)));
        pods.start();
        api.advanceSeconds(600);

        assertThat(pods.isSynced()).isFalse();
        assertThat(api.requests).hasSizeBetween(20, 46);
        assertThat(api.events).map(Event::reason).containsExactly("ApiServerAway");
    }

    @Test
    void catchingUpListsAtOnceButOnlyAfterALostWatch() {
        begin();
        pods.catchUp();
        assertThat(pods.isCatchingUp()).isFalse();

        api.lastWatch().ended().completeExceptionally(FakeApi.failure(0, 0));
        api.advanceSeconds(0);
        api.answers.add(page("9", "", "missed"));
        pods.catchUp();
        assertThat(pods.isCatchingUp()).isTrue();
        api.advanceSeconds(0);

        assertThat(pods.isCatchingUp()).isFalse();
        assertThat(names()).containsExactly("missed");
        api.advanceSeconds(60);
        assertThat(api.watches).hasSize(2);
    }
}
