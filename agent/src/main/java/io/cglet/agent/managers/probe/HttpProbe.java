package io.cglet.agent.managers.probe;

import io.cglet.agent.base.Failures;
import io.cglet.agent.pods.Outcome;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import java.io.EOFException;
import java.io.IOException;
import java.util.Optional;
import java.util.Set;

/**
 * Sends one request of an {@code httpGet} and judges its response as a kubelet does. Once it has a connection, it is the
 * last handler of that channel, and is used only on the sockets' thread.
 */
final class HttpProbe extends ChannelInboundHandlerAdapter {
    /** Go takes 10 MiB, which the probes of a full node could not all hold in the heap. */
    static final int MAX_HEAD_BYTES = 256 << 10;

    private static final int MAX_BODY_BYTES = 10 << 10;
    private static final int MAX_REQUESTS = 10;
    private static final int SWITCHING_PROTOCOLS = 101;
    private static final Set<Integer> REDIRECTS = Set.of(301, 302, 303, 307, 308);

    private final GetRequest request;
    private final Attempt attempt;

    /** What a hook that gets any response counts as. */
    private final Outcome answered;

    /** Known from the status line, and given once the body has been read. */
    private Optional<Outcome> verdict = Optional.empty();

    private long bodyBytes;
    private boolean superseded;

    private HttpProbe(GetRequest request, Attempt attempt, Outcome answered) {
        this.request = request;
        this.attempt = attempt;
        this.answered = answered;
    }

    static void get(GetRequest request, Attempt attempt) {
        request.invalidHeader()
                .ifPresentOrElse(
                        name -> attempt.finish(Outcome.failed("invalid header field value for \"" + name + "\"")),
                        () -> new HttpProbe(request, attempt, Outcome.PASSED).send());
    }

    private void send() {
        new Dialer(request.url().host(), request.url().port(), attempt, this::connected).dial();
    }

    private void connected(Channel channel) {
        if (request.url().isHttps()) {
            TlsGet.start(channel, request, this, !attempt.isHook() && !request.asksForUpgrade());
        } else {
            Http1Get.start(channel, request, this);
        }
    }

    private void supersede(GetRequest next, Outcome ifAnswered) {
        superseded = true;
        new HttpProbe(next, attempt, ifAnswered).send();
    }

    /** The length is negative if it is not known. */
    void onHead(int status, Optional<String> location, long length) {
        if (superseded || verdict.isPresent() || (status / 100 == 1 && status != SWITCHING_PROTOCOLS)) {
            return;
        }
        if (REDIRECTS.contains(status) && location.filter(it -> !it.isEmpty()).isPresent()) {
            attempt.guard(() -> redirect(location.get()));
            if (superseded) {
                return;
            }
        }
        verdict = Optional.of(attempt.isHook() ? answered : judge(status));
        attempt.atTimeout(late -> unreadBody(late.detail()));
        if (status == SWITCHING_PROTOCOLS || (attempt.isHook() && length > MAX_BODY_BYTES)) {
            onEnd();
        }
    }

    /** One to another host is not followed. */
    private void redirect(String location) {
        Optional<GetRequest> next = ProbeUrl.parse(location).map(request::redirectedTo);
        if (next.isEmpty()) {
            fail(new IOException("cannot parse the Location header"));
        } else if (next.get().url().host().equals(request.url().host())) {
            ProbeUrl url = next.get().url();
            if (next.get().redirects() >= MAX_REQUESTS) {
                fail(new IOException("stopped after " + MAX_REQUESTS + " redirects"));
            } else if (!url.scheme().matches("https?") || url.port() > 65_535) {
                fail(new IOException("cannot follow a redirect to " + url));
            } else {
                supersede(next.get(), answered);
            }
        }
    }

    private static Outcome judge(int status) {
        return switch (status / 100) {
            case 2 -> Outcome.PASSED;
            case 3 -> Outcome.warning("Probe terminated redirects, with statuscode: " + status);
            default -> Outcome.failed("HTTP probe failed with statuscode: " + status);
        };
    }

    void onBody(int bytes) {
        bodyBytes += bytes;
        if (bodyBytes >= MAX_BODY_BYTES) {
            onEnd();
        }
    }

    void onEnd() {
        verdict.ifPresent(attempt::finish);
    }

    /** The server has answered a TLS handshake with something else. */
    void onNotTls() {
        if (attempt.isHook() && !superseded && request.redirects() == 0) {
            supersede(
                    request.withoutTls(),
                    Outcome.warning("request to HTTPS lifecycle hook "
                            + request.url().authority() + " got HTTP response, retry with HTTP succeeded"));
        } else {
            fail(new IOException("server gave HTTP response to HTTPS client"));
        }
    }

    @Override
    public void channelInactive(ChannelHandlerContext context) {
        fail(new EOFException("unexpected EOF"));
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
        fail(cause);
    }

    /** Also for the end of the connection, which after the end of the response changes nothing. */
    void fail(Throwable cause) {
        if (verdict.isPresent()) {
            attempt.finish(attempt.isHook() ? answered : unreadBody(Failures.describe(cause)));
        } else if (!superseded) {
            attempt.fail("Get \"" + request.url() + "\": " + Failures.describe(cause), cause);
        }
    }

    /** To a kubelet this is an error of the probe, whatever the status was. */
    private static Outcome unreadBody(String why) {
        return Outcome.errored("cannot read the response's body: " + why);
    }
}
