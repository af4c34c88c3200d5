package io.cglet.agent.server.control;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.cglet.agent.base.StateDir;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.net.StandardProtocolFamily;
import java.nio.channels.SocketChannel;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Semaphore;

/**
 * Has the agent run a command that only prints. A new JVM would spend several times as long on setting up Picocli and
 * Jackson as on the work, so the client's side uses neither.
 */
public final class RemoteCommands {
    private static final byte[] REQUEST = ("{\"operation\": \"" + Operation.COMMAND + "\"}").getBytes(UTF_8);
    private static final int MAX_ARGUMENT_BYTES = 64 << 10;

    /** What a command that succeeded has printed. */
    public record Output(String out, String err) {}

    public interface Runner {
        Runner NONE = arguments -> Optional.empty();

        /** Empty for a command that fails, or that the client has to run by itself. */
        Optional<Output> run(List<String> arguments);
    }

    /** One at a time, so that clients cannot fill the agent's heap. The others do their own work. */
    private final Semaphore turn = new Semaphore(1);

    private volatile Runner runner = Runner.NONE;

    public void use(Runner next) {
        runner = next;
    }

    /** The agent's side. */
    public void serve(Wire wire) throws IOException {
        String joined = new String(
                wire.receive(MAX_ARGUMENT_BYTES, ControlClient.TIMEOUT).bytes(), UTF_8);
        Optional<Output> output = Optional.empty();
        if (turn.tryAcquire()) {
            try {
                output = runner.run(List.of(joined.split("\0", -1)));
            } finally {
                turn.release();
            }
        }
        if (output.isPresent()) {
            wire.send(Wire.Lane.STDERR, output.get().err().getBytes(UTF_8));
            wire.send(Wire.Lane.STDOUT, output.get().out().getBytes(UTF_8));
        }
    }

    /** The client's side. Empty if there is no agent, or it has not run the command. Fails if it hangs. */
    public static Optional<Output> ask(StateDir stateDir, List<String> arguments) throws IOException {
        try (SocketChannel channel = SocketChannel.open(StandardProtocolFamily.UNIX)) {
            SocketPath.use(stateDir.socket(), channel::connect);
            Wire wire = new Wire(channel);
            wire.send(Wire.Lane.MESSAGE, REQUEST);
            wire.send(Wire.Lane.STDIN, String.join("\0", arguments).getBytes(UTF_8));
            Wire.Frame first = wire.receive(Wire.MAX_FRAME_BYTES, ControlClient.TIMEOUT);
            return first.lane() == Wire.Lane.STDERR
                    ? Optional.of(new Output(
                            new String(wire.receive(Wire.MAX_FRAME_BYTES).bytes(), UTF_8),
                            new String(first.bytes(), UTF_8)))
                    : Optional.empty();
        } catch (InterruptedIOException late) {
            throw late;
        } catch (IOException unreachable) {
            return Optional.empty(); // the command finds out why, and says so
        }
    }
}
