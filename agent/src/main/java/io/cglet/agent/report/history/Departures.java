package io.cglet.agent.report.history;

import io.cglet.agent.base.Folders;
import io.cglet.agent.base.StateDir;
import io.cglet.agent.base.StateWarnings;
import io.cglet.agent.base.StoredFiles;
import io.cglet.agent.base.WriteTrouble;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.Executor;
import java.util.function.Consumer;

/** The last pods to have gone, one file each. */
public final class Departures implements Consumer<Departure> {
    static final int CAPACITY = 100;

    private static final int FORMAT = 1;

    private final Path folder;
    private final StoredFiles<Departure> files;
    private final Executor background;
    private final WriteTrouble trouble;

    /** {@code background} runs one task at a time. */
    public Departures(StateDir stateDir, Executor background, StateWarnings warnings) {
        this.folder = stateDir.departed();
        this.files = new StoredFiles<>(Departure.class, FORMAT, warnings);
        this.background = background;
        this.trouble = new WriteTrouble("departed pods", warnings);
    }

    /** The latest last. Needs no agent and writes nothing. */
    public static List<Departure> read(StateDir stateDir, StateWarnings warnings) throws IOException {
        return new StoredFiles<>(Departure.class, FORMAT, warnings).peekAll(stateDir.departed());
    }

    @Override
    public void accept(Departure departure) {
        background.execute(() -> trouble.attempt(() -> save(departure)));
    }

    /** Files are numbered, since a board without a clock starts each boot in the past. */
    private void save(Departure departure) throws IOException {
        List<Path> before = Folders.list(folder).stream()
                .filter(file -> file.getFileName().toString().matches("[0-9]{12}\\.json"))
                .toList();
        for (Path old : before.subList(0, Math.max(0, before.size() + 1 - CAPACITY))) {
            Files.deleteIfExists(old);
        }
        long last = before.isEmpty()
                ? 0
                : Long.parseLong(
                        before.get(before.size() - 1).getFileName().toString().replace(".json", ""));
        files.write(folder.resolve(String.format(Locale.ROOT, "%012d.json", last + 1)), departure);
    }
}
