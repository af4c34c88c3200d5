package io.cglet.agent.app;

import com.fasterxml.jackson.databind.JsonNode;
import io.cglet.agent.base.Refusal;
import io.cglet.agent.model.document.Problem;
import io.cglet.agent.model.manifest.ManifestReader;
import io.cglet.agent.model.manifest.Manifests;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** The files that a client sends with a request. */
final class UploadedManifests {
    private UploadedManifests() {}

    /** Refuses them unless all are valid, and hold something that cglet reads. */
    static Manifests read(ManifestReader reader, JsonNode request) throws IOException {
        List<Map.Entry<String, byte[]>> files = new ArrayList<>();
        for (JsonNode file : request.path("files")) {
            byte[] content = Objects.requireNonNullElse(file.path("content").binaryValue(), new byte[0]);
            files.add(Map.entry(file.path("name").asText(), content));
        }
        Manifests manifests = reader.readUploads(files);
        if (manifests.hasErrors()) {
            throw Refusal.ofBadInput(Problem.errors(manifests.problems()));
        }
        if (manifests.isEmpty()) {
            throw Refusal.ofBadInput("no objects that cglet reads"
                    + manifests.skippedNotice().map(it -> "; " + it).orElse(""));
        }
        return manifests;
    }
}
