package io.cglet.agent.source.apiserver;

import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.base.StatusReason;
import io.cglet.agent.model.api.ConfigMap;
import io.cglet.agent.model.api.ConfigObjects;
import io.cglet.agent.model.api.DeclaredStorage;
import io.cglet.agent.model.api.Grants;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.Policies;
import io.cglet.agent.model.api.Policy;
import io.cglet.agent.model.api.RuntimeClass;
import io.cglet.agent.model.api.Secret;
import io.cglet.agent.model.api.Workload;
import io.cglet.agent.policy.lifecycle.SourceKind;
import io.cglet.agent.policy.service.ServiceVariables;
import io.cglet.agent.source.SourceSnapshot;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The pods that the API server has bound to this node, with all that they refer to. It works on one thread. */
final class ClusterSource {
    /** Lets the events of one change arrive. */
    private static final Duration DEBOUNCE = Duration.ofMillis(10);

    private static final String TOPOLOGY = "topology.kubernetes.io/";

    private final Reflector.Context context;
    private final Consumer<SourceSnapshot> listener;
    private final Consumer<NamespacedName> podChanged;
    private final Reflector pods;
    private final Reflector node;
    private final LatestNode latestNode;
    private final Reflector services;
    private final Reflector runtimeClasses;
    private final NamedObjects<ConfigMap> configMaps;
    private final NamedObjects<Secret> secrets;
    private final TokenManager tokens;
    private final AtomicBoolean pending = new AtomicBoolean();
    private final Map<NamespacedName, BoundPod> read = new HashMap<>();
    private final Map<Optional<String>, Map<String, String>> variables = new HashMap<>();
    private final Set<NamespacedName> changedPods = new HashSet<>();
    private volatile Map<String, StatusReason> refusals = Map.of();
    private Map<String, String> topology = Map.of();
    private SourceSnapshot published;

    /** {@code podChanged} hears of a pod after {@code listener} has, and of an empty key after each list. */
    ClusterSource(
            Reflector.Context context,
            Worker forTokens,
            String nodeName,
            SourceSnapshot cached,
            Consumer<SourceSnapshot> listener,
            Consumer<NamespacedName> podChanged,
            Runnable nodeChanged) {
        this.context = context;
        this.published = cached;
        this.listener = listener;
        this.podChanged = podChanged;
        pods = new Reflector(context, "/api/v1/pods", "spec.nodeName=" + nodeName, key -> {
            read.remove(key);
            catchUpFor(key);
            changedPods.add(key);
            publishSoon();
        });
        node = new Reflector(context, "/api/v1/nodes", "metadata.name=" + nodeName, key -> {
            nodeChanged.run();
            publishSoon();
        });
        latestNode = new LatestNode(context, node, nodeName, this::publishSoon);
        services = new Reflector(context, "/api/v1/services", "", key -> {
            variables.clear();
            publishSoon();
        });
        runtimeClasses = new Reflector(context, "/apis/node.k8s.io/v1/runtimeclasses", "", key -> publishSoon());
        configMaps = new NamedObjects<>(context, "configmaps", ConfigMap::of, this::publishSoon);
        secrets = new NamedObjects<>(context, "secrets", Secret::of, this::publishSoon);
        tokens = new TokenManager(context.api(), context.clock(), forTokens, this::publishSoon);
    }

    /** After an outage the watch of pods may be back first, and a new pod would lack the Services made just before it. */
    private void catchUpFor(NamespacedName key) {
        ObjectNode pod = pods.objects().get(key);
        if (pod != null
                && !MirrorPods.isMirror(pod)
                && !published
                        .undecided()
                        .uids()
                        .contains(pod.at("/metadata/uid").asText())) {
            services.catchUp();
        }
    }

    void start() {
        List.of(pods, node, services, runtimeClasses).forEach(Reflector::start);
        tokens.start();
    }

    /** For when the API server has been out of reach, which a watch does not notice by itself. */
    void reconnect() {
        context.worker()
                .execute(() -> Stream.of(
                                List.of(pods, node, services, runtimeClasses),
                                configMaps.reflectors(),
                                secrets.reflectors())
                        .flatMap(Collection::stream)
                        .forEach(Reflector::reconnect));
    }

    /** As the API server has them, mirrors included. For any thread, as are the next two. */
    Reflector pods() {
        return pods;
    }

    Reflector node() {
        return node;
    }

    /** Why a pod cannot be taken. */
    Optional<StatusReason> refusal(String uid) {
        return Optional.ofNullable(refusals.get(uid));
    }

    private void publishSoon() {
        if (pending.compareAndSet(false, true)) {
            context.worker().later(DEBOUNCE, this::publish);
        }
    }

    private void publish() {
        pending.set(false);
        if (!pods.isSynced() || !node.isSynced()) {
            return;
        }
        List<BoundPod> bound = boundPods();
        // Those that are being deleted may still run hooks, and keep their volumes up to date.
        List<BoundPod> live = bound.stream()
                .filter(it -> it.pod().isPresent()
                        && !BoundPod.isFinished(
                                Objects.requireNonNull(pods.objects().get(it.key()))))
                .toList();
        tokens.follow(live.stream()
                .collect(Collectors.toMap(BoundPod::uid, it -> it.pod().orElseThrow())));
        ConfigObjects objects = new ConfigObjects(
                configMaps.follow(
                        union(live, BoundPod::configMaps), published.objects().configMaps()),
                secrets.follow(
                        union(live, BoundPod::secrets), published.objects().secrets()));

        List<Workload> wanted = new ArrayList<>();
        Map<String, Grants> grants = new HashMap<>(published.objects().grants());
        grants.keySet().retainAll(bound.stream().map(BoundPod::uid).toList());
        Map<String, StatusReason> refused = refusalsAmong(bound);
        for (BoundPod pod : live) {
            Optional<Grants> granted = grantsOf(pod, objects);
            // One that runs, and whose edit is refused, still needs these.
            granted.ifPresent(it -> grants.put(pod.uid(), it));
            if (granted.isPresent()
                    && !refused.containsKey(pod.uid())
                    && latestNode.isSettledFor(pod.uid(), pod.pod().orElseThrow())) {
                wanted.add(Workload.of(pod.pod().orElseThrow(), SourceSnapshot.CLUSTER));
            }
        }
        SourceSnapshot next = new SourceSnapshot(
                SourceKind.API_SERVER,
                wanted,
                new SourceSnapshot.Undecided(
                        Set.of(), Set.of(), bound.stream().map(BoundPod::uid).collect(Collectors.toSet())),
                bound.stream()
                        .filter(it -> it.over().isPresent())
                        .collect(Collectors.toMap(BoundPod::uid, it -> it.over().orElseThrow())),
                bound.stream().filter(BoundPod::spent).map(BoundPod::uid).collect(Collectors.toSet()),
                new ConfigObjects(objects.configMaps(), objects.secrets(), grants),
                runtimeClasses.isSynced()
                        ? new Policies(runtimeClasses.objects().values().stream()
                                .<Policy>map(RuntimeClass::of)
                                .toList())
                        : published.policies(),
                DeclaredStorage.NONE,
                latestNode.get());
        latestNode.retain(next.undecided().uids());
        if (!next.equals(published)) {
            published = next;
            listener.accept(next);
        }
        bound.stream()
                .filter(it -> refused.containsKey(it.uid()) && !refusals.containsKey(it.uid()))
                .forEach(it -> changedPods.add(it.key()));
        refusals = refused;
        changedPods.forEach(podChanged);
        changedPods.clear();
    }

    /** The oldest first, which is the order of admission. */
    private List<BoundPod> boundPods() {
        Map<String, String> labels = node.objects().values().stream()
                .flatMap(it -> it.at("/metadata/labels").propertyStream())
                .filter(label -> label.getKey().startsWith(TOPOLOGY))
                .collect(Collectors.toMap(
                        Map.Entry::getKey, label -> label.getValue().asText()));
        if (!labels.equals(topology)) {
            topology = labels;
            read.clear();
        }
        return pods.objects().values().stream()
                .filter(object -> !MirrorPods.isMirror(object))
                .sorted(Comparator.comparing(
                        object -> object.at("/metadata/creationTimestamp").asText()))
                .map(object -> read.computeIfAbsent(Reflector.keyOf(object), key -> BoundPod.of(object, topology)))
                .toList();
    }

    private Map<String, StatusReason> refusalsAmong(List<BoundPod> bound) {
        Map<String, StatusReason> refused = new HashMap<>();
        bound.forEach(pod -> pod.refusal()
                .or(() -> tokens.of(pod.uid()).flatMap(TokenManager.Issued::refusal))
                .ifPresent(why -> refused.put(pod.uid(), why)));
        return refused;
    }

    private static Set<NamespacedName> union(List<BoundPod> pods, Function<BoundPod, Set<NamespacedName>> keys) {
        return pods.stream().flatMap(pod -> keys.apply(pod).stream()).collect(Collectors.toSet());
    }

    /** Empty while a first answer is on its way, and while what an earlier agent had is better than what there is. */
    private Optional<Grants> grantsOf(BoundPod bound, ConfigObjects objects) {
        Pod pod = bound.pod().orElseThrow();
        Optional<TokenManager.Issued> issued = tokens.of(bound.uid());
        List<Reflector> unread = Stream.of(
                        configMaps.unread(bound.configMaps(), objects.configMaps()),
                        secrets.unread(bound.secrets(), objects.secrets()),
                        Stream.of(services, runtimeClasses).filter(it -> !it.isSynced()))
                .flatMap(stream -> stream)
                .toList();
        if (issued.isEmpty()
                || (services.isCatchingUp() && !published.objects().grants().containsKey(bound.uid()))
                || unread.stream().anyMatch(it -> it.failure().isEmpty())) {
            return Optional.empty();
        }
        Optional<StatusReason> lacks =
                unread.stream().flatMap(it -> it.failure().stream()).findFirst().map(ClusterSource::waitingFor);
        Optional<Grants> old = Optional.ofNullable(published.objects().grants().get(bound.uid()));
        if (lacks.isPresent() && old.filter(it -> it.lacks().isEmpty()).isPresent()) {
            return Optional.empty();
        }
        // What an earlier agent was given serves until there is newer.
        boolean isComplete = issued.get().complete()
                || old.filter(it -> it.statusReason(false).isEmpty()).isPresent();
        Optional<String> linked =
                Optional.of(pod.key().namespace()).filter(any -> pod.spec().linksServices());
        return Optional.of(new Grants(
                overlay(old.orElse(Grants.NONE).tokens(), issued.get().tokens()),
                overlay(old.orElse(Grants.NONE).claims(), issued.get().claims()),
                variables.computeIfAbsent(linked, it -> ServiceVariables.inCluster(services.objects(), it)),
                lacks,
                issued.get().failure().filter(any -> !isComplete).map(ClusterSource::waitingFor)));
    }

    private static StatusReason waitingFor(String failure) {
        return new StatusReason("FailedMount", "Waiting for objects that the pod refers to: " + failure);
    }

    private static <T> Map<String, T> overlay(Map<String, T> older, Map<String, T> newer) {
        Map<String, T> both = new HashMap<>(older);
        both.putAll(newer);
        return both;
    }
}
