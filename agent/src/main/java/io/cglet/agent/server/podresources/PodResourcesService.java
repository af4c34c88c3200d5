package io.cglet.agent.server.podresources;

import io.cglet.agent.base.Futures;
import io.cglet.agent.base.Refusal;
import io.cglet.agent.base.net.Rpc;
import io.cglet.agent.base.net.RpcServer;
import io.cglet.agent.model.api.Container;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.PodSpec;
import io.cglet.agent.pods.Dependencies;
import io.cglet.agent.pods.PodQueries;
import io.cglet.agent.policy.lifecycle.PodPhases;
import io.cglet.agent.policy.numa.TopologyManager;
import io.cglet.agent.policy.resources.Assignment;
import io.cglet.agent.policy.resources.NumaBlock;
import io.cglet.agent.report.measure.Measure;
import io.cglet.agent.report.status.HeldDevice;
import io.cglet.agent.report.status.PodView;
import io.cglet.cgroupfs.Cpuset;
import io.cglet.cgroupfs.IdSet;
import io.cglet.wire.PodResourcesApi;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.function.Predicate;

/** The pod-resources API, v1. gRPC is not loaded before this class is. */
public final class PodResourcesService {
    private static final String VERSION = "v1";
    private static final String SERVICE = "v1.PodResourcesLister/";

    private final Dependencies deps;
    private final PodQueries queries;

    public PodResourcesService(Dependencies deps, PodQueries queries) {
        this.deps = deps;
        this.queries = queries;
    }

    public void addTo(RpcServer server) {
        server.serve(
                Rpc.of(SERVICE + "List", PodResourcesApi.Empty.class, PodResourcesApi.ListPodResourcesResponse.class),
                any -> onLoop(
                        Measure.POD_RESOURCES_LISTS,
                        () -> PodResourcesApi.ListPodResourcesResponse.newBuilder()
                                .addAllPodResources(pods(key -> true))
                                .build()));
        server.serve(
                Rpc.of(
                        SERVICE + "Get",
                        PodResourcesApi.GetPodResourcesRequest.class,
                        PodResourcesApi.GetPodResourcesResponse.class),
                request -> onLoop(
                        Measure.POD_RESOURCES_GETS,
                        () -> get(new NamespacedName(request.getPodNamespace(), request.getPodName()))));
        server.serve(
                Rpc.of(
                        SERVICE + "GetAllocatableResources",
                        PodResourcesApi.Empty.class,
                        PodResourcesApi.AllocatableResourcesResponse.class),
                any -> onLoop(Measure.POD_RESOURCES_ALLOCATABLES, this::allocatable));
    }

    private <T> CompletableFuture<T> onLoop(Measure calls, Callable<T> answer) {
        deps.measurements().count(Measure.POD_RESOURCES_REQUESTS, VERSION);
        deps.measurements().count(calls, VERSION);
        return Futures.submit(deps.loop(), answer);
    }

    private PodResourcesApi.GetPodResourcesResponse get(NamespacedName key) throws Refusal {
        List<PodResourcesApi.PodResources> found = pods(key::equals);
        if (found.isEmpty()) {
            deps.measurements().count(Measure.POD_RESOURCES_GET_ERRORS, VERSION);
            throw Refusal.of("pod " + key.name() + " in namespace " + key.namespace() + " not found");
        }
        return PodResourcesApi.GetPodResourcesResponse.newBuilder()
                .setPodResources(found.get(0))
                .build();
    }

    /** As with a kubelet, pods that have ended and plain init containers are left out. */
    private List<PodResourcesApi.PodResources> pods(Predicate<NamespacedName> which) {
        return queries.views(which, false).stream()
                .filter(view -> PodPhases.holdsResources(view.state()))
                .map(view -> {
                    PodSpec spec = view.state().pod().spec();
                    var pod = PodResourcesApi.PodResources.newBuilder()
                            .setName(view.state().key().name())
                            .setNamespace(view.state().key().namespace());
                    spec.allContainers().stream()
                            .map(Container::name)
                            .filter(name -> !PodPhases.isPlainInit(spec, name))
                            .forEach(name -> pod.addContainers(container(view, name)));
                    return pod.build();
                })
                .toList();
    }

    private static PodResourcesApi.ContainerResources container(PodView view, String name) {
        Assignment assignment = view.state().assignment();
        var container = PodResourcesApi.ContainerResources.newBuilder().setName(name);
        assignment.pins().getOrDefault(name, Cpuset.INHERITED).cpus().stream().forEach(container::addCpuIds);
        assignment.memoryOf(name).forEach(block -> container.addMemory(memory(block)));
        Map<NamespacedName, Set<HeldDevice.OfClaim>> claims = new TreeMap<>();
        view.devices().stream()
                .filter(it -> it.container().equals(name))
                .forEach(it -> it.claim()
                        .ifPresentOrElse(
                                claim -> claims.computeIfAbsent(claim.key(), any -> new LinkedHashSet<>())
                                        .add(claim),
                                () -> container.addDevices(device(it.resource(), it.id(), it.numaNodes()))));
        claims.forEach((key, devices) -> container.addDynamicResources(PodResourcesApi.DynamicResource.newBuilder()
                .setClaimName(key.name())
                .setClaimNamespace(key.namespace())
                .addAllClaimResources(
                        devices.stream().map(PodResourcesService::claimResource).toList())));
        return container.build();
    }

    private static PodResourcesApi.ClaimResource claimResource(HeldDevice.OfClaim device) {
        var resource = PodResourcesApi.ClaimResource.newBuilder()
                .setDriverName(device.driver())
                .setPoolName(device.pool())
                .setDeviceName(device.device());
        device.cdiDevices()
                .forEach(name -> resource.addCdiDevices(
                        PodResourcesApi.CDIDevice.newBuilder().setName(name)));
        return resource.build();
    }

    private PodResourcesApi.AllocatableResourcesResponse allocatable() {
        var answer = PodResourcesApi.AllocatableResourcesResponse.newBuilder();
        queries.devices()
                .resources()
                .forEach((resource, listing) -> listing.allocatable()
                        .forEach(it -> answer.addDevices(device(resource, it.id(), it.numaNodes()))));
        TopologyManager topology = queries.topologyManager();
        topology.allocatableCpus().stream().forEach(answer::addCpuIds);
        topology.allocatableMemory().stream()
                .filter(it -> it.amount() > 0)
                .forEach(block -> answer.addMemory(memory(block)));
        return answer.build();
    }

    private static PodResourcesApi.ContainerDevices device(String resource, String id, IdSet numaNodes) {
        var device = PodResourcesApi.ContainerDevices.newBuilder()
                .setResourceName(resource)
                .addDeviceIds(id);
        return (numaNodes.isEmpty() ? device : device.setTopology(topology(numaNodes))).build();
    }

    private static PodResourcesApi.ContainerMemory memory(NumaBlock block) {
        return PodResourcesApi.ContainerMemory.newBuilder()
                .setMemoryType(block.resource())
                .setSize(block.amount())
                .setTopology(topology(block.nodes()))
                .build();
    }

    private static PodResourcesApi.TopologyInfo topology(IdSet nodes) {
        var topology = PodResourcesApi.TopologyInfo.newBuilder();
        nodes.stream()
                .forEach(node ->
                        topology.addNodes(PodResourcesApi.NUMANode.newBuilder().setId(node)));
        return topology.build();
    }
}
