package io.cglet.agent.runtime.cri;

import io.cglet.agent.base.Failures;
import io.cglet.agent.base.Io;
import io.cglet.agent.base.Threads;
import io.cglet.agent.model.api.GoDuration;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.config.BackOffTiming;
import io.cglet.agent.model.config.ImageConfig;
import io.cglet.agent.model.config.PullVerification;
import io.cglet.agent.policy.lifecycle.BackOff;
import io.cglet.agent.runtime.ContainerRuntime;
import io.cglet.agent.runtime.NotReady;
import io.cglet.agent.runtime.PodContext;
import io.cglet.agent.runtime.ServiceAccounts;
import io.cglet.agent.runtime.cri.image.Credential;
import io.cglet.agent.runtime.cri.image.CredentialProviders;
import io.cglet.agent.runtime.cri.image.ImageLedger;
import io.cglet.agent.runtime.cri.image.ImageName;
import io.cglet.agent.runtime.cri.image.Keyring;
import io.cglet.agent.runtime.cri.image.Login;
import io.cglet.cgroupfs.time.Moment;
import io.cglet.wire.Cri;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BiConsumer;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Pulls an image if its policy or its privacy calls for that, with the kubelet's reasons and back-off. */
final class ImagePuller {
    private static final BackOffTiming BACK_OFF =
            new BackOffTiming(Duration.ofSeconds(10), Duration.ofMinutes(5), Duration.ofMinutes(10));

    /** For how long a failure shows as such, before the wait after it does. */
    private static final Duration ERROR_SHOWN = Duration.ofSeconds(3);

    private static final Duration REMINDER = Duration.ofSeconds(30);

    /** For how long a runtime may go on with a pull that was cut short. */
    private static final Duration GIVING_UP = Duration.ofSeconds(10);

    /** {@code wanted} is done when nobody waits for the image any more. */
    record Request(
            String reference,
            String policy,
            PodContext context,
            Cri.PodSandboxConfig sandbox,
            ContainerRuntime.Progress progress,
            CompletableFuture<?> wanted) {}

    /** New logins are worth a try at once. */
    private record Key(String podUid, String reference, List<Login> logins) {}

    private record Failed(int streak, Moment retryAt, String message) {}

    /** A login of the node's is open to every pod, as no login is. */
    private record Try(Optional<Login> login, Optional<Credential> podsOwn) {
        boolean isPodsOwn() {
            return podsOwn.isPresent();
        }
    }

    private final CriHost host;
    private final CriClient client;
    private final ImageLedger ledger;
    private final Supplier<ImageConfig> settings;
    private final CredentialProviders providers;
    private final Executor plugins = Threads.pool("credentials", 2);
    private final Map<Key, Failed> failures = new ConcurrentHashMap<>();

    ImagePuller(
            CriHost host,
            CriClient client,
            ImageLedger ledger,
            Supplier<ImageConfig> settings,
            Supplier<Optional<ServiceAccounts>> accounts) {
        this.host = host;
        this.client = client;
        this.ledger = ledger;
        this.settings = settings;
        this.providers = new CredentialProviders(host.clock(), accounts);
    }

    static List<String> namesOf(Cri.Image image) {
        return Stream.concat(image.getTagsList().stream(), image.getDigestsList().stream())
                .toList();
    }

    void forget(String podUid) {
        failures.keySet().removeIf(key -> key.podUid().equals(podUid));
    }

    /** For a pod that has no sandbox yet. {@code wanted} is as in a {@link Request}. */
    CompletableFuture<Void> ensureAll(
            PodContext context, BiConsumer<String, String> events, CompletableFuture<?> wanted) {
        Pod pod = context.pod();
        Map<String, String> policies = new LinkedHashMap<>();
        pod.spec().allContainers().forEach(it -> policies.putIfAbsent(it.image().orElse(""), it.imagePullPolicy()));
        pod.mountedVolumes().stream()
                .flatMap(volume -> volume.image().stream())
                .forEach(it -> policies.putIfAbsent(it.reference(), it.pullPolicy()));
        Cri.PodSandboxConfig sandbox = Cri.PodSandboxConfig.newBuilder()
                .setMetadata(Cri.PodSandboxMetadata.newBuilder()
                        .setName(pod.key().name())
                        .setNamespace(pod.key().namespace())
                        .setUid(context.uid()))
                .build();
        ContainerRuntime.Progress progress = ContainerRuntime.Progress.ofEvents(events);
        return Io.inSequence(
                policies.entrySet(),
                it -> ensure(new Request(it.getKey(), it.getValue(), context, sandbox, progress, wanted))
                        .thenRun(() -> {}));
    }

    CompletableFuture<Cri.Image> ensure(Request request) {
        String shown = "\"" + request.reference() + "\"";
        ImageName name = ImageName.parse(request.reference())
                .orElseThrow(() -> new NotReady(
                        "InvalidImageName",
                        "InspectFailed",
                        shown + " is not the name of an image; write one such as nginx:1.27, in lower case",
                        BACK_OFF.max()));
        List<String> loginErrors = new CopyOnWriteArrayList<>();
        List<Login> logins =
                Keyring.ofPod(request.context().pod(), request.context().objects(), name, loginErrors::add);
        return client.call(Calls.IMAGE_STATUS, Calls.image(request.reference())).thenCompose(status -> {
            Cri.Image present = status.getImage();
            boolean usable = status.hasImage() && mayUse(request, name, present, logins);
            if (usable && !request.policy().equals("Always")) {
                request.progress().event("Pulled", "Container image " + shown + " already present on machine");
                Io.run(() -> ledger.used(present.getId(), host.clock().now()));
                return CompletableFuture.completedFuture(present);
            }
            if (request.policy().equals("Never")) {
                String why = status.hasImage()
                        ? " was pulled with credentials that this pod lacks, and its pull policy is Never"
                        : " is not present with pull policy of Never";
                throw new NotReady(
                        "ErrImageNeverPull",
                        "ErrImageNeverPull",
                        "Container image " + shown + why,
                        NotReady.USUAL_RETRY);
            }
            Key key = new Key(request.context().uid(), request.reference(), logins);
            requireBackOffOver(key);
            return pull(request, name, logins, loginErrors)
                    .whenComplete((image, failure) -> failures.compute(
                            key,
                            (same, before) -> failure == null
                                    ? null
                                    : request.wanted().isDone() ? before : next(before, failure, loginErrors)))
                    .exceptionally(failure -> {
                        throw new NotReady(
                                "ErrImagePull",
                                "Failed",
                                "Failed to pull image " + shown + ": " + describe(failure, loginErrors),
                                ERROR_SHOWN);
                    });
        });
    }

    private boolean mayUse(Request request, ImageName name, Cri.Image image, List<Login> logins) {
        PullVerification verification = settings.get().verification();
        List<Credential> credentials = new ArrayList<>(logins);
        credentials.add(new Credential.OfPod(request.context().uid()));
        return verification.policy() == PullVerification.Policy.NEVER_VERIFY
                || (verification.trustsPreloaded(name.repository())
                        ? ledger.mayUse(image.getId(), namesOf(image), credentials)
                        : ledger.hasPulled(image.getId(), credentials));
    }

    private void requireBackOffOver(Key key) {
        Failed failed = failures.get(key);
        if (failed != null && host.clock().now().isBefore(failed.retryAt())) {
            // Checking again costs little, and finds an image that has been loaded by hand meanwhile.
            Duration retryIn =
                    Collections.min(List.of(failed.retryAt().since(host.clock().now()), BACK_OFF.initial()));
            throw new NotReady(
                    "ImagePullBackOff",
                    "BackOff",
                    "Back-off pulling image \"" + key.reference() + "\": " + failed.message(),
                    retryIn);
        }
    }

    private Failed next(@Nullable Failed before, Throwable failure, List<String> loginErrors) {
        int streak = before == null ? 1 : before.streak() + 1;
        return new Failed(
                streak,
                host.clock().now().plus(new BackOff(streak, 0).delay(BACK_OFF)),
                describe(failure, loginErrors));
    }

    private static String describe(Throwable failure, List<String> loginErrors) {
        String said = Failures.describe(failure);
        boolean denied = said.matches("(?s).*(401|403|[Uu]nauthorized|access denied|authorization failed).*");
        return said
                + loginErrors.stream().map(it -> "; " + it).collect(Collectors.joining())
                + (denied && loginErrors.isEmpty()
                        ? "; if the image is private, give the pod a valid login in imagePullSecrets"
                        : "");
    }

    private CompletableFuture<Cri.Image> pull(
            Request request, ImageName name, List<Login> own, List<String> loginErrors) {
        String shown = "\"" + request.reference() + "\"";
        Moment start = host.clock().now();
        request.progress().event("Pulling", "Pulling image " + shown);
        request.progress().waitingFor("Pulling image " + shown);
        CompletableFuture<Cri.Image> pulled = client.call(Calls.LIST_IMAGES, Cri.ListImagesRequest.getDefaultInstance())
                .thenApply(all -> all.getImagesList().stream()
                        .filter(it -> ledger.isForeign(it.getId(), namesOf(it)))
                        .map(Cri.Image::getId)
                        .collect(Collectors.toSet()))
                .thenComposeAsync(
                        foreign -> {
                            List<Try> tries = new ArrayList<>(own.stream()
                                    .map(login -> new Try(Optional.of(login), Optional.of(login)))
                                    .toList());
                            settings.get()
                                    .credentialProviders()
                                    .ifPresent(config -> providers
                                            .loginsFor(name, request.context().pod(), config, loginErrors::add)
                                            .forEach(it -> tries.add(new Try(Optional.of(it.login()), it.podsOwn()))));
                            return firstThatWorks(
                                    request,
                                    name,
                                    tries.isEmpty() ? List.of(new Try(Optional.empty(), Optional.empty())) : tries,
                                    foreign);
                        },
                        plugins);
        remind(request, start, pulled);
        return pulled.whenComplete((image, failure) -> {
            if (failure == null) {
                request.progress()
                        .event(
                                "Pulled",
                                "Successfully pulled image " + shown + " in "
                                        + GoDuration.format(host.clock().now().since(start)) + ". Image size: "
                                        + image.getBytes() + " bytes.");
            }
            request.progress().waitingFor("");
        });
    }

    private void remind(Request request, Moment start, CompletableFuture<?> pull) {
        var unused = host.after(REMINDER).thenRun(() -> {
            if (!pull.isDone()) {
                request.progress()
                        .event(
                                "Pulling",
                                "Still pulling image \"" + request.reference() + "\" after "
                                        + GoDuration.format(
                                                host.clock().now().since(start).truncatedTo(ChronoUnit.SECONDS)));
                remind(request, start, pull);
            }
        });
    }

    private CompletableFuture<Cri.Image> firstThatWorks(
            Request request, ImageName name, List<Try> tries, Set<String> foreign) {
        CompletableFuture<Cri.Image> first = attempt(request, name, tries.get(0), foreign);
        return tries.size() == 1
                ? first
                : first.exceptionallyCompose(
                        failure -> firstThatWorks(request, name, tries.subList(1, tries.size()), foreign));
    }

    private CompletableFuture<Cri.Image> attempt(Request request, ImageName name, Try attempt, Set<String> foreign) {
        if (request.wanted().isDone()) {
            return CompletableFuture.failedFuture(new CancellationException());
        }
        Cri.PullImageRequest.Builder pull = Cri.PullImageRequest.newBuilder()
                .setImage(Calls.imageSpec(request.reference()).setAsWritten(request.reference()))
                .setSandboxConfig(request.sandbox());
        attempt.login()
                .ifPresent(login -> pull.setLogin(Cri.AuthConfig.newBuilder()
                        .setUser(login.user())
                        .setPassword(login.password())
                        .setIdentityToken(login.identityToken())
                        .setRegistryToken(login.registryToken())));
        if (attempt.isPodsOwn()) {
            Io.run(() -> ledger.begin(name, foreign));
        }
        CompletableFuture<Cri.PullImageResponse> call = client.callWithoutDeadline(Calls.PULL_IMAGE, pull.build());
        var unused = request.wanted().whenComplete((result, failure) -> call.cancel(true));
        AtomicBoolean mayHaveArrived = new AtomicBoolean();
        return call.whenComplete((reference, failure) ->
                        mayHaveArrived.set(failure == null || call.isCancelled() || CriClient.isUnanswered(failure)))
                .thenCompose(reference -> client.call(Calls.IMAGE_STATUS, Calls.image(reference.getImageRef())))
                .thenApply(status -> {
                    String id = status.getImage().getId();
                    if (!foreign.contains(id)) {
                        Io.run(() -> ledger.pulled(
                                id, attempt.podsOwn(), host.clock().now()));
                    } else if (!settings.get().verification().trustsPreloaded(name.repository())) {
                        Io.run(() -> ledger.verified(
                                id, attempt.podsOwn(), host.clock().now()));
                    }
                    return status.getImage();
                })
                .whenComplete((image, failure) -> {
                    if (attempt.isPodsOwn() && (failure == null || !mayHaveArrived.get())) {
                        Io.run(() -> ledger.end(name));
                    } else if (attempt.isPodsOwn()) {
                        // If this fails, the next collection does it.
                        var unusedToo = host.after(GIVING_UP).thenCompose(due -> {
                            ledger.abandon(name);
                            return new ImageCollector(host, client, ledger).settle();
                        });
                    }
                });
    }
}
