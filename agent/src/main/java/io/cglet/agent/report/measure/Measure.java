package io.cglet.agent.report.measure;

import java.util.List;
import java.util.stream.DoubleStream;

/** What the agent counts and times as it works, under the kubelet's names and labels, and with its buckets. */
public enum Measure {
    POD_START("kubelet_pod_start_duration_seconds", Type.POD_START, "Time from first seeing a pod until it runs."),
    POD_SYNC("kubelet_pod_worker_duration_seconds", Type.USUAL, "Time to sync one pod.", "operation_type"),
    CGROUP_OPERATION(
            "kubelet_cgroup_manager_duration_seconds",
            Type.USUAL,
            "Time to create, update or destroy a pod's cgroups.",
            "operation_type"),
    RUNTIME_OPERATIONS(
            "kubelet_runtime_operations_total", Type.COUNTER, "Calls of the container runtime.", "operation_type"),
    RUNTIME_ERRORS(
            "kubelet_runtime_operations_errors_total",
            Type.COUNTER,
            "Calls of the container runtime that failed.",
            "operation_type"),
    RUNTIME_DURATION(
            "kubelet_runtime_operations_duration_seconds",
            Type.RUNTIME,
            "Time that a call of the container runtime took.",
            "operation_type"),
    STORAGE_OPERATION(
            "storage_operation_duration_seconds",
            Type.STORAGE,
            "Time to set up a volume.",
            "operation_name",
            "volume_plugin",
            "status"),
    EVICTIONS("kubelet_evictions", Type.COUNTER, "Pods evicted.", "eviction_signal"),
    API_REQUESTS("rest_client_requests_total", Type.COUNTER, "Requests to the API server.", "code", "method", "host"),
    API_DURATION(
            "rest_client_request_duration_seconds",
            Type.API,
            "Time that a request to the API server took.",
            "verb",
            "host"),
    CLIENT_CERTIFICATE_TTL(
            "kubelet_certificate_manager_client_ttl_seconds", Type.GAUGE, "Time until the client certificate expires."),
    CLIENT_CERTIFICATE_ERRORS(
            "kubelet_certificate_manager_client_expiration_renew_errors",
            Type.COUNTER,
            "Failures to renew the client certificate."),
    SERVER_CERTIFICATE_TTL(
            "kubelet_certificate_manager_server_ttl_seconds",
            Type.GAUGE,
            "Time until the serving certificate expires."),
    SERVER_CERTIFICATE_ERRORS(
            "kubelet_server_expiration_renew_errors", Type.COUNTER, "Failures to renew the serving certificate."),
    BUILD_INFO(
            "kubernetes_build_info", Type.GAUGE, "The version that the Node states.", "major", "minor", "git_version"),
    DEVICE_PLUGIN_REGISTRATIONS(
            "kubelet_device_plugin_registration_total",
            Type.COUNTER,
            "Registrations of device plugins.",
            "resource_name"),
    DEVICE_PLUGIN_ALLOCATION(
            "kubelet_device_plugin_alloc_duration_seconds",
            Type.USUAL,
            "Time that a device plugin took to allocate.",
            "resource_name"),
    POD_RESOURCES_REQUESTS(
            "kubelet_pod_resources_endpoint_requests_total",
            Type.COUNTER,
            "Calls of the pod-resources API.",
            "server_api_version"),
    POD_RESOURCES_LISTS(
            "kubelet_pod_resources_endpoint_requests_list", Type.COUNTER, "Calls of its List.", "server_api_version"),
    POD_RESOURCES_GETS(
            "kubelet_pod_resources_endpoint_requests_get", Type.COUNTER, "Calls of its Get.", "server_api_version"),
    POD_RESOURCES_GET_ERRORS(
            "kubelet_pod_resources_endpoint_errors_get",
            Type.COUNTER,
            "Calls of its Get that failed.",
            "server_api_version"),
    POD_RESOURCES_ALLOCATABLES(
            "kubelet_pod_resources_endpoint_requests_get_allocatable",
            Type.COUNTER,
            "Calls of its GetAllocatableResources.",
            "server_api_version"),
    TOPOLOGY_ERRORS(
            "kubelet_topology_manager_admission_errors_total", Type.COUNTER, "Pods that the topology policy kept out."),
    DRA_OPERATION(
            "dra_operations_duration_seconds",
            Type.DRA,
            "Time to prepare or unprepare a pod's claims.",
            "operation_name",
            "is_error"),
    DRA_CALL(
            "dra_grpc_operations_duration_seconds",
            Type.DRA,
            "Time that a call of a DRA driver took.",
            "driver_name",
            "method_name",
            "grpc_status_code"),
    DRA_CLAIMS("dra_resource_claims_in_use", Type.GAUGE, "Claims that are prepared.", "driver_name"),
    PROBES(
            "prober_probe_total",
            Type.COUNTER,
            "Probes, by result.",
            "namespace",
            "pod",
            "container",
            "probe_type",
            "pod_uid",
            "result"),
    PROBE_DURATION(
            "prober_probe_duration_seconds",
            Type.USUAL,
            "Time that a probe which did not fail took.",
            "namespace",
            "pod",
            "container",
            "probe_type");

    /** All but the first two are histograms. */
    public enum Type {
        COUNTER,
        GAUGE,
        USUAL,
        POD_START,
        RUNTIME,
        STORAGE,
        DRA,
        API;

        /** The upper bounds in seconds, without the last, which is infinite. */
        public double[] bounds() {
            return switch (this) {
                case COUNTER, GAUGE -> new double[0];
                case USUAL -> new double[] {0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10};
                case POD_START ->
                    new double[] {
                        0.5, 1, 2, 3, 4, 5, 6, 8, 10, 20, 30, 45, 60, 120, 180, 240, 300, 360, 480, 600, 900, 1200,
                        1800, 2700, 3600
                    };
                case RUNTIME ->
                    DoubleStream.iterate(0.005, bound -> bound * 2.5).limit(14).toArray();
                case DRA ->
                    DoubleStream.iterate(0.1, bound -> bound * Math.pow(400, 1.0 / 14))
                            .limit(15)
                            .toArray();
                case STORAGE -> new double[] {0.1, 0.25, 0.5, 1, 2.5, 5, 10, 15, 25, 50, 120, 300, 600};
                case API -> new double[] {0.005, 0.025, 0.1, 0.25, 0.5, 1, 2, 4, 8, 15, 30, 60};
            };
        }
    }

    private final String metric;
    private final Type type;
    private final String help;

    @SuppressWarnings("ImmutableEnumChecker") // List.of is.
    private final List<String> labels;

    Measure(String metric, Type type, String help, String... labels) {
        this.metric = metric;
        this.type = type;
        this.help = help;
        this.labels = List.of(labels);
    }

    public String metric() {
        return metric;
    }

    public Type type() {
        return type;
    }

    public String help() {
        return help;
    }

    public List<String> labels() {
        return labels;
    }

    /** Whether it belongs to {@code /metrics/probes}. Its first two labels then name a pod. */
    public boolean isOfProbes() {
        return this == PROBES || this == PROBE_DURATION;
    }
}
