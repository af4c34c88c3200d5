package io.cglet.agent.runtime.cri.grpc;

import io.cglet.agent.base.Threads;
import java.io.Closeable;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.ProtocolException;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.ClosedChannelException;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.SocketChannel;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/**
 * Makes gRPC calls to one Unix socket, all on one thread. A container runtime is on nearly every node, and takes only calls
 * with one answer, for which gRPC's own library would take more memory than the pods' state does. Thread-safe.
 */
public final class UnaryClient implements Closeable {
    private static final Duration RECONNECT = Duration.ofMillis(500);

    private final Path socket;
    private final Executor executor;
    private final Selector selector = Selector.open();
    private final Set<Call> calls = ConcurrentHashMap.newKeySet();

    /** A connection that is kept after its answer, so that its end tells at once of the server's. */
    private volatile Optional<Call> kept = Optional.empty();

    private volatile Runnable lossListener = () -> {};
    private volatile boolean closed;

    /** Results are completed on the executor. */
    public UnaryClient(Path socket, Executor executor) throws IOException {
        this.socket = socket;
        this.executor = executor;
        Threads.named("cri").newThread(this::run).start();
    }

    /**
     * Fails with a {@link TimeoutException}, a {@link ProtocolException}, or any other {@link IOException} if the server is
     * away. Without a timeout it waits for the server to be there. Cancelling the result ends the call.
     */
    public CompletableFuture<Answer> call(String method, byte[] question, Optional<Duration> timeout) {
        Call call = new Call(new UnaryCall(method, question, timeout), timeout);
        calls.add(call);
        if (closed) {
            call.result.completeExceptionally(new ClosedChannelException());
        }
        var unused = call.result.whenComplete((answer, failure) -> {
            if (call.result.isCancelled()) {
                selector.wakeup();
            }
        });
        selector.wakeup();
        return call.result;
    }

    /** Whether the server has answered, and has not hung up since. */
    public boolean isConnected() {
        return kept.isPresent();
    }

    public void onLoss(Runnable listener) {
        lossListener = listener;
    }

    private void run() {
        try (selector) {
            while (!closed) {
                long waitNanos = Long.MAX_VALUE;
                for (Call call : calls) {
                    waitNanos = Math.min(waitNanos, call.advance(System.nanoTime()));
                }
                selector.select(
                        key -> ((Call) key.attachment()).transfer(key), TimeUnit.NANOSECONDS.toMillis(waitNanos) + 1);
            }
            kept.ifPresent(Call::hangUp);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        } finally {
            closed = true;
            calls.forEach(call -> call.fail(new ClosedChannelException()));
        }
    }

    @Override
    public void close() {
        closed = true;
        selector.wakeup();
    }

    /** Only the client's thread changes it. */
    private final class Call {
        private final CompletableFuture<Answer> result = new CompletableFuture<>();
        private final UnaryCall frames;
        private final Optional<Duration> timeout;
        private final long startNanos = System.nanoTime();
        private long connectAtNanos = startNanos;
        private Optional<SocketChannel> channel = Optional.empty();

        Call(UnaryCall frames, Optional<Duration> timeout) {
            this.frames = frames;
            this.timeout = timeout;
        }

        /** Returns the nanoseconds until it has to be called again. */
        long advance(long nowNanos) {
            long leftNanos = timeout.map(it -> TimeUnit.NANOSECONDS.convert(it) - (nowNanos - startNanos))
                    .orElse(Long.MAX_VALUE);
            if (result.isDone() || leftNanos <= 0) {
                fail(new TimeoutException());
                return Long.MAX_VALUE;
            }
            if (channel.isEmpty() && nowNanos - connectAtNanos >= 0) {
                connect(nowNanos);
            }
            return channel.isEmpty() ? RECONNECT.toNanos() : leftNanos;
        }

        private void connect(long nowNanos) {
            try {
                SocketChannel opened = SocketChannel.open(StandardProtocolFamily.UNIX);
                channel = Optional.of(opened);
                // Such a connection is made or refused at once.
                opened.configureBlocking(false);
                opened.connect(UnixDomainSocketAddress.of(socket));
                opened.register(
                        selector, SelectionKey.OP_READ | (frames.write(opened) ? SelectionKey.OP_WRITE : 0), this);
            } catch (IOException e) {
                boolean sent = channel.filter(SocketChannel::isConnected).isPresent();
                hangUp();
                connectAtNanos = nowNanos + RECONNECT.toNanos();
                if (timeout.isPresent() || sent) {
                    fail(e);
                }
            }
        }

        void transfer(SelectionKey key) {
            SocketChannel open = (SocketChannel) key.channel();
            try {
                Optional<Answer> answer = key.isReadable() ? frames.read(open) : Optional.empty();
                if (answer.isPresent()) {
                    finish(answer.get());
                }
                if (open.isOpen()) {
                    key.interestOps(SelectionKey.OP_READ | (frames.write(open) ? SelectionKey.OP_WRITE : 0));
                }
            } catch (IOException e) {
                fail(e);
            } catch (RuntimeException malformed) {
                fail(new ProtocolException("the answer cannot be read: " + malformed));
            }
        }

        private void finish(Answer answer) {
            calls.remove(this);
            if (kept.isEmpty()) {
                kept = Optional.of(this);
            } else {
                hangUp();
            }
            executor.execute(() -> result.complete(answer));
        }

        void fail(Exception why) {
            hangUp();
            if (calls.remove(this)) {
                executor.execute(() -> result.completeExceptionally(why));
            } else if (kept.equals(Optional.of(this))) {
                kept = Optional.empty();
                executor.execute(lossListener);
            }
        }

        void hangUp() {
            try {
                if (channel.isPresent()) {
                    channel.get().close();
                }
            } catch (IOException e) {
                // The descriptor is freed all the same.
            }
            channel = Optional.empty();
        }
    }
}
