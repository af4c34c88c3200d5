package io.cglet.agent.managers.volume;

import com.fasterxml.jackson.core.JacksonException;
import com.fasterxml.jackson.databind.JsonNode;
import io.cglet.agent.base.Json;
import io.cglet.agent.model.api.Volume;
import io.cglet.agent.model.api.VolumeSource;
import io.cglet.agent.policy.environment.Environment;
import io.cglet.agent.policy.environment.UnresolvedException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.Map;
import java.util.OptionalLong;

/**
 * The folder of a configMap, secret, downwardAPI or projected volume. A file beside it says which definition its
 * content came from, so that content outlasts the objects that it names, and does not outlast an edit that names others.
 */
record ProjectedVolume(Path folder, Environment environment, Volume volume, VolumeSource.Projected source) {
    private OptionalLong group() {
        return environment.pod().spec().securityContext().fsGroup();
    }

    private Path definitionFile() {
        return folder.resolveSibling(volume.name() + ".json");
    }

    private JsonNode definition() {
        return Json.MAPPER
                .createObjectNode()
                .put("fsGroup", group().isPresent() ? Long.toString(group().getAsLong()) : "")
                .set("source", volume.definition());
    }

    /** Content that it already has serves while something that it names is missing. Returns the folder. */
    Path updateOrKeep() throws IOException, UnresolvedException {
        try {
            update();
        } catch (UnresolvedException e) {
            if (!isFilled()) {
                throw e;
            }
        }
        return folder;
    }

    /** Changes no file of the volume if something that it names is missing. */
    void update() throws IOException, UnresolvedException {
        AtomicFolder content = new AtomicFolder(folder, group());
        if (Files.notExists(definitionFile()) && content.isFilled()) {
            writeDefinition(); // a release that kept none has filled it
        }
        Map<String, Projection.File> files = new Projection(environment, volume.name(), source).files();
        content.write(files);
        if (!isFilled()) {
            writeDefinition();
        }
    }

    /** Whether it has the files of this definition, however old. */
    private boolean isFilled() throws IOException {
        try {
            return new AtomicFolder(folder, group()).isFilled()
                    && Files.exists(definitionFile())
                    && Json.MAPPER
                            .readTree(definitionFile().toFile())
                            .equals(Json.MAPPER.readTree(definition().toString()));
        } catch (JacksonException damaged) {
            return false;
        }
    }

    private void writeDefinition() throws IOException {
        Path draft = Files.writeString(
                folder.resolveSibling(volume.name() + ".new"), definition().toString());
        Files.move(draft, definitionFile(), StandardCopyOption.ATOMIC_MOVE);
    }
}
