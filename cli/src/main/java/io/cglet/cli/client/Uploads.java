package io.cglet.cli.client;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.base.Refusal;
import io.cglet.agent.model.document.Documents;
import io.cglet.agent.model.manifest.ManifestFiles;
import io.cglet.agent.server.control.ControlClient;
import io.cglet.agent.server.control.Operation;
import io.cglet.cli.render.Terminal;
import io.cglet.cli.render.Text;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;

/** Puts manifest files into a request. The agent reads them, since its settings decide what is valid. */
final class Uploads {
    private Uploads() {}

    static ObjectNode request(Operation operation, List<Path> paths, Terminal terminal) throws Refusal {
        ObjectNode request = ControlClient.request(operation);
        ArrayNode files = request.putArray("files");
        long totalBytes = 0;
        for (Path path : paths) {
            Path current = path;
            try {
                for (Path file : ManifestFiles.list(path)) {
                    current = file;
                    boolean stdin = ManifestFiles.isStandardInput(file);
                    String name = stdin ? ManifestFiles.STANDARD_INPUT_NAME : file.toString();
                    byte[] content = stdin ? Documents.load(terminal.in()) : Documents.load(file);
                    totalBytes += content.length;
                    if (totalBytes > ControlClient.MOST_UPLOAD_BYTES) {
                        throw Refusal.ofBadInput(Text.safe(name) + ": takes the input past the limit of "
                                + (ControlClient.MOST_UPLOAD_BYTES >> 20) + " MiB for one command; send it in parts");
                    }
                    files.addObject().put("name", name).put("content", content);
                }
            } catch (Refusal tooLarge) {
                throw tooLarge;
            } catch (IOException e) {
                throw Refusal.ofBadInput(
                        Documents.unreadable(current.toString(), e).toString());
            }
        }
        return request;
    }
}
