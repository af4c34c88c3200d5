package io.cglet.agent.runtime;

import io.cglet.agent.base.Folders;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The files of one run of a container. Their names in the container's folder begin with {@code <attempt>.}. */
public interface AttemptFiles {
    Pattern NAME = Pattern.compile("(\\d{1,9})\\.(.*)");

    Path folder();

    int attempt();

    /** The names of all runs' files, each with the attempt in group 1 and the suffix in group 2. */
    static Stream<Matcher> names(Path folder) throws IOException {
        return Folders.list(folder).stream()
                .map(file -> NAME.matcher(String.valueOf(file.getFileName())))
                .filter(Matcher::matches);
    }

    /** Those suffixes of this run's files that match. */
    default Stream<Matcher> suffixes(Pattern pattern) throws IOException {
        return names(folder())
                .filter(name -> Integer.parseInt(name.group(1)) == attempt())
                .map(name -> pattern.matcher(name.group(2)))
                .filter(Matcher::matches);
    }

    default Path file(String suffix) {
        return folder().resolve(attempt() + "." + suffix);
    }

    default Path recordFile() {
        return file("json");
    }

    default Path message() {
        return file("message");
    }

    /** Clears the folder for this run. Only the one before it is kept, for {@code logs --previous}. */
    default void prepare() throws IOException {
        Files.createDirectories(folder());
        for (Matcher name : names(folder()).toList()) {
            if (Integer.parseInt(name.group(1)) != attempt() - 1) {
                Files.deleteIfExists(folder().resolve(name.group()));
            }
        }
    }
}
