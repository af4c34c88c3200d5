package io.cglet.agent.base.plugin;

import java.nio.file.Path;
import java.util.List;

/**
 * A plugin as it describes itself.
 *
 * @param name a device plugin's resource, or a driver's name
 * @param endpoint the socket of its own service, as the machine sees it
 */
public record Plugin(String type, String name, Path endpoint, List<String> versions) {}
