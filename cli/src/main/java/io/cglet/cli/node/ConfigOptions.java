package io.cglet.cli.node;

import io.cglet.agent.model.config.ConfigSources;
import java.nio.file.Path;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options that name a configuration's files. */
public final class ConfigOptions {
    @Option(names = "--config", paramLabel = "FILE", description = "A KubeletConfiguration.")
    private @Nullable Path file;

    @Option(
            names = "--config-dir",
            paramLabel = "DIR",
            description = "Its *.conf files are merged over the configuration, in the order of their names.")
    private @Nullable Path dropIns;

    boolean isGiven() {
        return file != null || dropIns != null;
    }

    public ConfigSources sources(Optional<Path> defaultFile) {
        // The kubelet takes an empty value for none.
        return ConfigSources.of(
                Optional.ofNullable(file).or(() -> defaultFile),
                Optional.ofNullable(dropIns).filter(it -> !it.toString().isEmpty()));
    }
}
