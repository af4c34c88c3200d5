package io.cglet.agent.runtime.cri.image;

import com.fasterxml.jackson.core.JacksonException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.base.Failures;
import io.cglet.agent.base.Json;
import io.cglet.agent.base.Programs;
import io.cglet.agent.model.api.GoDuration;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.config.ImageConfig;
import io.cglet.agent.model.document.Documents;
import io.cglet.agent.model.document.Field;
import io.cglet.agent.model.document.Problem;
import io.cglet.agent.runtime.ServiceAccounts;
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
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Asks the kubelet's credential provider plugins for logins, and keeps their answers for as long as they say. Blocks. */
public final class CredentialProviders {
    private static final Duration TIMEOUT = Duration.ofMinutes(1);

    /** A login that a pod's token got is that pod's own. Any other is the node's. */
    public record Provided(Login login, Optional<Credential> podsOwn) {}

    private record Provider(String name, JsonNode settings, Optional<TokenAttributes> token) {}

    /** The account has only the annotations that the provider is shown. */
    private record Key(String provider, Optional<ServiceAccounts.Account> account, String images) {}

    private record Answer(JsonNode logins, Moment until) {}

    private final Clock clock;
    private final Supplier<Optional<ServiceAccounts>> accounts;
    private final Map<Key, Answer> answers = new ConcurrentHashMap<>();

    /** Outside a cluster there are no service accounts. */
    public CredentialProviders(Clock clock, Supplier<Optional<ServiceAccounts>> accounts) {
        this.clock = clock;
        this.accounts = accounts;
    }

    /** A provider that fails is reported, and the others are still asked. */
    public List<Provided> loginsFor(
            ImageName image, Pod pod, ImageConfig.Providers settings, Consumer<String> loginErrors) {
        List<Provided> logins = new ArrayList<>();
        for (Provider provider : providers(settings.config(), loginErrors)) {
            try {
                if (provider.settings()
                        .path("matchImages")
                        .valueStream()
                        .anyMatch(pattern -> Keyring.matches(pattern.asText(), image))) {
                    Optional<ServiceAccounts.Account> account = accountFor(provider, pod);
                    Optional<Credential> own =
                            account.flatMap(any -> pod.clusterUid()).map(Credential.OfPod::new);
                    Keyring.among(answer(provider, settings.programs(), image, pod, account), image)
                            .forEach(login -> logins.add(new Provided(login, own)));
                }
            } catch (IOException | IllegalArgumentException e) {
                // The parser's message would quote the answer.
                String why = e instanceof JacksonException ? "its answer is not JSON" : Failures.describe(e);
                loginErrors.accept("the credential provider " + provider.name() + " failed: " + why);
            }
        }
        return logins;
    }

    private static List<Provider> providers(Path file, Consumer<String> loginErrors) {
        List<Provider> providers = new ArrayList<>();
        try {
            List<Problem> found = Documents.read(file.toString(), Documents.load(file), document -> {
                for (Field provider : document.get("providers").items()) {
                    int errorsBefore = provider.errorCount();
                    Field name = provider.get("name");
                    if (!name.text().matches("[^/]*[^/.][^/]*")) {
                        name.error("must name a program in binDir", "");
                    }
                    Optional<TokenAttributes> token = TokenAttributes.read(provider.get("tokenAttributes"));
                    if (provider.errorCount() == errorsBefore) {
                        providers.add(new Provider(name.text(), provider.toJson(), token));
                    }
                }
            });
            found.forEach(problem -> loginErrors.accept(problem.toString()));
        } catch (IOException e) {
            loginErrors.accept(Documents.unreadable(file.toString(), e).toString());
        }
        return providers;
    }

    /** Empty if the provider is to be asked without a token. */
    private Optional<ServiceAccounts.Account> accountFor(Provider provider, Pod pod) throws IOException {
        if (provider.token().isEmpty()) {
            return Optional.empty();
        }
        Optional<ServiceAccounts> cluster = accounts.get()
                .filter(any -> pod.clusterUid().isPresent()
                        && pod.spec().serviceAccountName().isPresent());
        if (cluster.isPresent()) {
            ServiceAccounts.Account account = cluster.get().accountOf(pod);
            return Optional.of(new ServiceAccounts.Account(
                    account.name(), account.uid(), provider.token().get().annotationsOf(account)));
        }
        if (provider.token().get().requiresAccount()) {
            throw new IOException("it requires a service account, and the pod has none");
        }
        return Optional.empty();
    }

    private JsonNode answer(
            Provider provider, Path programs, ImageName image, Pod pod, Optional<ServiceAccounts.Account> account)
            throws IOException {
        Map<String, Key> keys = Map.of(
                "Image", new Key(provider.name(), account, image.repository()),
                "Registry", new Key(provider.name(), account, image.registry()),
                "Global", new Key(provider.name(), account, ""));
        answers.values().removeIf(answer -> !clock.now().isBefore(answer.until()));
        Optional<Answer> known = keys.values().stream()
                .flatMap(key -> Stream.ofNullable(answers.get(key)))
                .findFirst();
        if (known.isPresent()) {
            return known.get().logins();
        }
        ObjectNode request = JsonNodeFactory.instance
                .objectNode()
                .put("apiVersion", provider.settings().path("apiVersion").asText())
                .put("kind", "CredentialProviderRequest")
                .put("image", image.repository());
        boolean reusable = true;
        if (account.isPresent()) {
            TokenAttributes wanted = provider.token().orElseThrow();
            request.put("serviceAccountToken", accounts.get().orElseThrow().tokenFor(pod, wanted.audience()));
            account.get().annotations().forEach(request.putObject("serviceAccountAnnotations")::put);
            reusable = !wanted.perToken(); // each pull has a token of its own
        }
        JsonNode answer = ask(provider.settings(), programs.resolve(provider.name()), request);
        Duration lasts = GoDuration.parse(answer.path("cacheDuration")
                .asText(provider.settings().path("defaultCacheDuration").asText("0s")));
        Key key = keys.get(answer.path("cacheKeyType").asText());
        if (key == null) {
            throw new IOException("its cacheKeyType is not Image, Registry or Global");
        }
        // One pod's token must not become the password of the account's other pods.
        if (reusable && !answer.findValues("password").contains(request.path("serviceAccountToken"))) {
            answers.put(key, new Answer(answer.path("auth"), clock.now().plus(lasts)));
        }
        return answer.path("auth");
    }

    private static JsonNode ask(JsonNode provider, Path program, JsonNode request) throws IOException {
        List<String> command = new ArrayList<>(List.of(program.toString()));
        provider.path("args").forEach(word -> command.add(word.asText()));
        Map<String, String> variables = new HashMap<>();
        provider.path("env")
                .forEach(it ->
                        variables.put(it.path("name").asText(), it.path("value").asText()));
        Programs.Result result = Programs.run(command, variables, request + "\n", TIMEOUT);
        if (result.code() != 0) {
            // It becomes an event, which more people can read than should have the token.
            String said = result.err().lines().findFirst().orElse("");
            String token = request.path("serviceAccountToken").asText();
            throw new IOException(
                    "exit code " + result.code() + ": " + (token.isEmpty() ? said : said.replace(token, "<token>")));
        }
        return Json.MAPPER.readTree(result.out());
    }
}
