package io.cglet.agent.app;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;

import io.cglet.testing.Await;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ImageRehearsalTest {
    @TempDir
    Path parent;

    /** The first pod would only be slower if it did not. */
    @Test
    void takesItsPodFromTheSandboxToTheExitAndLeavesNothing() throws Exception {
        assertThat(ImageRehearsal.perform(parent.resolve("a #b"), new CompletableFuture<>()))
                .containsSubsequence("Pulled", "Started", "Exited");
        assertThat(parent).isEmptyDirectory();
    }

    @Test
    void anAgentThatStopsEndsItAndWaitsForItsFilesToGo() {
        List<List<String>> results = new CopyOnWriteArrayList<>();
        new WarmUp(unwanted -> {
                    unwanted.join();
                    results.add(ImageRehearsal.perform(parent.resolve("a"), unwanted));
                })
                .close();

        Await.until(() -> assertThat(results).hasSize(1));
        assertThat(results.get(0)).doesNotContain("Started");
        assertThat(parent).isEmptyDirectory();
    }

    @Test
    void itsFailureDoesNotFailTheAgentsStop() {
        WarmUp failed = new WarmUp(unwanted -> {
            throw new OutOfMemoryError("unable to create native thread");
        });

        assertThatCode(failed::close).doesNotThrowAnyException();
    }
}
