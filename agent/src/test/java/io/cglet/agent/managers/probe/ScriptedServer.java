package io.cglet.agent.managers.probe;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.cglet.agent.base.Threads;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.regex.Pattern;

/** Sends fixed bytes for each request. See http-cases.yaml. */
final class ScriptedServer implements AutoCloseable {
    private static final int TLS_HANDSHAKE = 22;

    final List<String> requests = new CopyOnWriteArrayList<>();
    final List<Socket> clients = new CopyOnWriteArrayList<>();

    private final ServerSocket listener;
    private final List<String> answers;

    ScriptedServer(String loopbackAddress, List<String> answers) throws IOException {
        this(new ServerSocket(0, 500, InetAddress.getByName(loopbackAddress)), answers);
    }

    ScriptedServer(ServerSocket listener, List<String> answers) {
        this.listener = listener;
        this.answers = answers;
        Threads.named("scripted").newThread(this::serve).start();
    }

    int port() {
        return listener.getLocalPort();
    }

    private void serve() {
        while (!listener.isClosed()) {
            try {
                Socket client = listener.accept();
                clients.add(client);
                answer(client);
            } catch (IOException e) {
                // The probe has heard enough, or the test is over.
            }
        }
    }

    private void answer(Socket client) throws IOException {
        InputStream in = client.getInputStream();
        ByteArrayOutputStream head = new ByteArrayOutputStream();
        while (!head.toString(UTF_8).endsWith("\r\n\r\n")) {
            int next = in.read();
            if (next < 0 || (next == TLS_HANDSHAKE && head.size() == 0)) {
                client.getOutputStream().write("HTTP/1.1 400 Bad Request\r\n\r\n".getBytes(UTF_8));
                return;
            }
            head.write(next);
        }
        String answer = answers.get(Math.min(requests.size(), answers.size() - 1));
        requests.add(head.toString(UTF_8));
        String text = Pattern.compile("<([0-9]+)>")
                .matcher(answer.replace("<hang>", "").replace("PORT", Integer.toString(port())))
                .replaceAll(size -> "x".repeat(Integer.parseInt(size.group(1))));
        client.getOutputStream().write(text.getBytes(UTF_8));
        if (!answer.endsWith("<hang>")) {
            client.close();
        }
    }

    @Override
    public void close() throws IOException {
        listener.close();
        for (Socket client : clients) {
            client.close();
        }
    }
}
