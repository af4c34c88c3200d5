package io.cglet.agent.runtime.cri.image;

import com.fasterxml.jackson.core.JacksonException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.base.Failures;
import io.cglet.agent.base.Json;
import io.cglet.agent.base.Programs;
import io.cglet.agent.model.api.GoDuration;
import io.cglet.agent.model.config.ImageConfig;
import io.cglet.agent.model.document.Documents;
import io.cglet.agent.model.document.Field;
import io.cglet.agent.model.document.Problem;
import io.cglet.cgroupfs.time.Clock;
import io.cglet.cgroupfs.time.Moment;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** Asks the kubelet's credential provider plugins for logins, and keeps their answers for as long as they say. Blocks. */
public final class CredentialProviders {
    private static final Duration TIMEOUT = Duration.ofMinutes(1);

    private record Answer(JsonNode logins, Moment until) {}

    private final Clock clock;
    private final Map<String, Answer> answers = new ConcurrentHashMap<>();

    public CredentialProviders(Clock clock) {
        this.clock = clock;
    }

    /** A provider that fails is reported, and the others are still asked. */
    public List<Login> loginsFor(ImageName image, ImageConfig.Providers settings, Consumer<String> loginErrors) {
        List<Login> logins = new ArrayList<>();
        for (JsonNode provider : providers(settings.config(), loginErrors)) {
            try {
                if (provider.path("matchImages")
                        .valueStream()
                        .anyMatch(pattern -> Keyring.matches(pattern.asText(), image))) {
                    logins.addAll(Keyring.among(answer(provider, settings.programs(), image), image));
                }
            } catch (IOException | IllegalArgumentException e) {
                // The parser's message would quote the answer.
                String why = e instanceof JacksonException ? "its answer is not JSON" : Failures.describe(e);
                loginErrors.accept(
                        "the credential provider " + provider.path("name").asText() + " failed: " + why);
            }
        }
        return logins;
    }

    private static List<JsonNode> providers(Path file, Consumer<String> loginErrors) {
        List<JsonNode> providers = new ArrayList<>();
        try {
            List<Problem> found = Documents.read(file.toString(), Documents.load(file), document -> {
                for (Field provider : document.get("providers").items()) {
                    if (provider.get("name").text().matches("[^/]*[^/.][^/]*")) {
                        providers.add(provider.toJson());
                    } else {
                        provider.get("name").error("must name a program in binDir", "");
                    }
                }
            });
            found.forEach(problem -> loginErrors.accept(problem.toString()));
        } catch (IOException e) {
            loginErrors.accept(Documents.unreadable(file.toString(), e).toString());
        }
        return providers;
    }

    private JsonNode answer(JsonNode provider, Path programs, ImageName image) throws IOException {
        String name = provider.path("name").asText();
        Map<String, String> keys = Map.of(
                "Image", name + " " + image.repository(), "Registry", name + " " + image.registry(), "Global", name);
        answers.values().removeIf(answer -> !clock.now().isBefore(answer.until()));
        Optional<Answer> known = keys.values().stream()
                .flatMap(key -> Stream.ofNullable(answers.get(key)))
                .findFirst();
        if (known.isPresent()) {
            return known.get().logins();
        }
        JsonNode answer = ask(provider, programs.resolve(name), image);
        Duration lasts = GoDuration.parse(answer.path("cacheDuration")
                .asText(provider.path("defaultCacheDuration").asText("0s")));
        String key = keys.get(answer.path("cacheKeyType").asText());
        if (key == null) {
            throw new IOException("its cacheKeyType is not Image, Registry or Global");
        }
        answers.put(key, new Answer(answer.path("auth"), clock.now().plus(lasts)));
        return answer.path("auth");
    }

    private static JsonNode ask(JsonNode provider, Path program, ImageName image) throws IOException {
        List<String> command = new ArrayList<>(List.of(program.toString()));
        provider.path("args").forEach(word -> command.add(word.asText()));
        Map<String, String> variables = new HashMap<>();
        provider.path("env")
                .forEach(it ->
                        variables.put(it.path("name").asText(), it.path("value").asText()));
        ObjectNode request = JsonNodeFactory.instance
                .objectNode()
                .put("apiVersion", provider.path("apiVersion").asText())
                .put("kind", "CredentialProviderRequest")
                .put("image", image.repository());
        Programs.Result result = Programs.run(command, variables, request + "\n", TIMEOUT);
        if (result.code() != 0) {
            throw new IOException("exit code " + result.code() + ": "
                    + result.err().lines().findFirst().orElse(""));
        }
        return Json.MAPPER.readTree(result.out());
    }
}
