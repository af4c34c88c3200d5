package io.cglet.agent.runtime.cri;

import com.google.protobuf.MessageLite;
import io.cglet.agent.base.DiskUse;
import io.cglet.wire.Cri;

/** The methods of CRI v1 that cglet calls. */
final class Calls {
    private static final String RUNTIME = "runtime.v1.RuntimeService/";
    private static final String IMAGES = "runtime.v1.ImageService/";

    static final Method<Cri.VersionRequest, Cri.VersionResponse> VERSION =
            new Method<>(RUNTIME + "Version", Cri.VersionRequest.class, Cri.VersionResponse.class);
    static final Method<Cri.StatusRequest, Cri.StatusResponse> STATUS =
            new Method<>(RUNTIME + "Status", Cri.StatusRequest.class, Cri.StatusResponse.class);
    static final Method<Cri.RuntimeConfigRequest, Cri.RuntimeConfigResponse> RUNTIME_CONFIG =
            new Method<>(RUNTIME + "RuntimeConfig", Cri.RuntimeConfigRequest.class, Cri.RuntimeConfigResponse.class);
    static final Method<Cri.UpdateRuntimeConfigRequest, Cri.UpdateRuntimeConfigResponse> UPDATE_RUNTIME_CONFIG =
            new Method<>(
                    RUNTIME + "UpdateRuntimeConfig",
                    Cri.UpdateRuntimeConfigRequest.class,
                    Cri.UpdateRuntimeConfigResponse.class);
    static final Method<Cri.RunPodSandboxRequest, Cri.RunPodSandboxResponse> RUN_SANDBOX =
            new Method<>(RUNTIME + "RunPodSandbox", Cri.RunPodSandboxRequest.class, Cri.RunPodSandboxResponse.class);
    static final Method<Cri.PodSandboxStatusRequest, Cri.PodSandboxStatusResponse> SANDBOX_STATUS = new Method<>(
            RUNTIME + "PodSandboxStatus", Cri.PodSandboxStatusRequest.class, Cri.PodSandboxStatusResponse.class);
    static final Method<Cri.ListPodSandboxRequest, Cri.ListPodSandboxResponse> LIST_SANDBOXES =
            new Method<>(RUNTIME + "ListPodSandbox", Cri.ListPodSandboxRequest.class, Cri.ListPodSandboxResponse.class);
    static final Method<Cri.StopPodSandboxRequest, Cri.StopPodSandboxResponse> STOP_SANDBOX =
            new Method<>(RUNTIME + "StopPodSandbox", Cri.StopPodSandboxRequest.class, Cri.StopPodSandboxResponse.class);
    static final Method<Cri.RemovePodSandboxRequest, Cri.RemovePodSandboxResponse> REMOVE_SANDBOX = new Method<>(
            RUNTIME + "RemovePodSandbox", Cri.RemovePodSandboxRequest.class, Cri.RemovePodSandboxResponse.class);
    static final Method<Cri.CreateContainerRequest, Cri.CreateContainerResponse> CREATE_CONTAINER = new Method<>(
            RUNTIME + "CreateContainer", Cri.CreateContainerRequest.class, Cri.CreateContainerResponse.class);
    static final Method<Cri.StartContainerRequest, Cri.StartContainerResponse> START_CONTAINER =
            new Method<>(RUNTIME + "StartContainer", Cri.StartContainerRequest.class, Cri.StartContainerResponse.class);
    static final Method<Cri.UpdateContainerResourcesRequest, Cri.UpdateContainerResourcesResponse> UPDATE_RESOURCES =
            new Method<>(
                    RUNTIME + "UpdateContainerResources",
                    Cri.UpdateContainerResourcesRequest.class,
                    Cri.UpdateContainerResourcesResponse.class);
    static final Method<Cri.StopContainerRequest, Cri.StopContainerResponse> STOP_CONTAINER =
            new Method<>(RUNTIME + "StopContainer", Cri.StopContainerRequest.class, Cri.StopContainerResponse.class);
    static final Method<Cri.RemoveContainerRequest, Cri.RemoveContainerResponse> REMOVE_CONTAINER = new Method<>(
            RUNTIME + "RemoveContainer", Cri.RemoveContainerRequest.class, Cri.RemoveContainerResponse.class);
    static final Method<Cri.ListContainersRequest, Cri.ListContainersResponse> LIST_CONTAINERS =
            new Method<>(RUNTIME + "ListContainers", Cri.ListContainersRequest.class, Cri.ListContainersResponse.class);
    static final Method<Cri.ContainerStatusRequest, Cri.ContainerStatusResponse> CONTAINER_STATUS = new Method<>(
            RUNTIME + "ContainerStatus", Cri.ContainerStatusRequest.class, Cri.ContainerStatusResponse.class);
    static final Method<Cri.ContainerStatsRequest, Cri.ContainerStatsResponse> CONTAINER_STATS =
            new Method<>(RUNTIME + "ContainerStats", Cri.ContainerStatsRequest.class, Cri.ContainerStatsResponse.class);
    static final Method<Cri.ReopenContainerLogRequest, Cri.ReopenContainerLogResponse> REOPEN_LOG = new Method<>(
            RUNTIME + "ReopenContainerLog", Cri.ReopenContainerLogRequest.class, Cri.ReopenContainerLogResponse.class);
    static final Method<Cri.ExecSyncRequest, Cri.ExecSyncResponse> EXEC_SYNC =
            new Method<>(RUNTIME + "ExecSync", Cri.ExecSyncRequest.class, Cri.ExecSyncResponse.class);
    static final Method<Cri.ExecRequest, Cri.ExecResponse> EXEC =
            new Method<>(RUNTIME + "Exec", Cri.ExecRequest.class, Cri.ExecResponse.class);
    static final Method<Cri.AttachRequest, Cri.AttachResponse> ATTACH =
            new Method<>(RUNTIME + "Attach", Cri.AttachRequest.class, Cri.AttachResponse.class);
    static final Method<Cri.PortForwardRequest, Cri.PortForwardResponse> PORT_FORWARD =
            new Method<>(RUNTIME + "PortForward", Cri.PortForwardRequest.class, Cri.PortForwardResponse.class);
    static final Method<Cri.ImageStatusRequest, Cri.ImageStatusResponse> IMAGE_STATUS =
            new Method<>(IMAGES + "ImageStatus", Cri.ImageStatusRequest.class, Cri.ImageStatusResponse.class);
    static final Method<Cri.ListImagesRequest, Cri.ListImagesResponse> LIST_IMAGES =
            new Method<>(IMAGES + "ListImages", Cri.ListImagesRequest.class, Cri.ListImagesResponse.class);
    static final Method<Cri.PullImageRequest, Cri.PullImageResponse> PULL_IMAGE =
            new Method<>(IMAGES + "PullImage", Cri.PullImageRequest.class, Cri.PullImageResponse.class);
    static final Method<Cri.RemoveImageRequest, Cri.RemoveImageResponse> REMOVE_IMAGE =
            new Method<>(IMAGES + "RemoveImage", Cri.RemoveImageRequest.class, Cri.RemoveImageResponse.class);
    static final Method<Cri.ImageFsInfoRequest, Cri.ImageFsInfoResponse> IMAGE_FILE_SYSTEMS =
            new Method<>(IMAGES + "ImageFsInfo", Cri.ImageFsInfoRequest.class, Cri.ImageFsInfoResponse.class);

    /** The name has its service's before it. */
    record Method<Q extends MessageLite, A extends MessageLite>(String name, Class<Q> request, Class<A> response) {
        String bareName() {
            return name.substring(name.indexOf('/') + 1);
        }
    }

    private Calls() {}

    static Cri.Int64Value number(long value) {
        return Cri.Int64Value.newBuilder().setValue(value).build();
    }

    static Cri.ImageSpec.Builder imageSpec(String reference) {
        return Cri.ImageSpec.newBuilder().setImage(reference);
    }

    static Cri.ImageStatusRequest image(String reference) {
        return Cri.ImageStatusRequest.newBuilder()
                .setImage(imageSpec(reference))
                .build();
    }

    static DiskUse diskUse(Cri.FilesystemUsage use) {
        return new DiskUse(use.getBytes().getValue(), use.getInodes().getValue());
    }
}
