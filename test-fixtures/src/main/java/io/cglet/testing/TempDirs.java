package io.cglet.testing;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.List;
import java.util.UUID;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.junit.jupiter.api.extension.AnnotatedElementContext;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.io.TempDirFactory;

/**
 * Makes every {@code TempDir}, as junit-platform.properties says. An agent keeps a runtime folder on tmpfs, named after
 * its state folder; this removes that of any state folder in the {@code TempDir} when the test ends.
 */
public final class TempDirs implements TempDirFactory {
    @Override
    public Path createTempDirectory(AnnotatedElementContext element, ExtensionContext context) throws IOException {
        Path folder = Files.createTempDirectory("junit-");
        // In the guest a runtime folder may have mounts in it, and goes with the guest.
        if (!context.getTags().contains("kernel")) {
            Path real = folder.toRealPath();
            String user = Integer.toUnsignedString((Integer) Files.getAttribute(real, "unix:uid"));
            AutoCloseable cleanUp = () -> walk(real, state -> removeRuntimeFolder(state, user));
            // JUnit closes what was stored last first, so the folder is still there.
            context.getStore(ExtensionContext.Namespace.create(TempDirs.class)).put(folder, cleanUp);
        }
        return folder;
    }

    /** The places are those of the agent's {@code RuntimeDir}, which this module cannot depend on. */
    private static void removeRuntimeFolder(Path state, String user) {
        String name = "cglet_" + UUID.nameUUIDFromBytes(state.toString().getBytes(UTF_8));
        for (String place :
                List.of("/run/" + name, "/run/user/" + user + "/" + name, "/dev/shm/" + name + "." + user)) {
            walk(Path.of(place), path -> path.toFile().delete());
        }
    }

    /** Visits children first, follows no link, and passes over what it cannot read. */
    private static void walk(Path path, Consumer<Path> visit) {
        for (Path child : children(path)) {
            walk(child, visit);
        }
        visit.accept(path);
    }

    private static List<Path> children(Path path) {
        if (!Files.isDirectory(path, LinkOption.NOFOLLOW_LINKS)) {
            return List.of();
        }
        try (Stream<Path> children = Files.list(path)) {
            return children.toList();
        } catch (IOException | UncheckedIOException unreadable) {
            return List.of();
        }
    }
}
