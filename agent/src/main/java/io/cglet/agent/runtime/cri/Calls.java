package io.cglet.agent.runtime.cri;

import io.cglet.agent.base.DiskUse;
import io.cglet.agent.base.net.Rpc;
import io.cglet.wire.Cri;

/** The methods of CRI v1 that cglet calls. */
final class Calls {
    private static final String RUNTIME = "runtime.v1.RuntimeService/";
    private static final String IMAGES = "runtime.v1.ImageService/";

    static final Rpc<Cri.VersionRequest, Cri.VersionResponse> VERSION =
            Rpc.of(RUNTIME + "Version", Cri.VersionRequest.class, Cri.VersionResponse.class);
    static final Rpc<Cri.StatusRequest, Cri.StatusResponse> STATUS =
            Rpc.of(RUNTIME + "Status", Cri.StatusRequest.class, Cri.StatusResponse.class);
    static final Rpc<Cri.RuntimeConfigRequest, Cri.RuntimeConfigResponse> RUNTIME_CONFIG =
            Rpc.of(RUNTIME + "RuntimeConfig", Cri.RuntimeConfigRequest.class, Cri.RuntimeConfigResponse.class);
    static final Rpc<Cri.UpdateRuntimeConfigRequest, Cri.UpdateRuntimeConfigResponse> UPDATE_RUNTIME_CONFIG = Rpc.of(
            RUNTIME + "UpdateRuntimeConfig",
            Cri.UpdateRuntimeConfigRequest.class,
            Cri.UpdateRuntimeConfigResponse.class);
    static final Rpc<Cri.RunPodSandboxRequest, Cri.RunPodSandboxResponse> RUN_SANDBOX =
            Rpc.of(RUNTIME + "RunPodSandbox", Cri.RunPodSandboxRequest.class, Cri.RunPodSandboxResponse.class);
    static final Rpc<Cri.PodSandboxStatusRequest, Cri.PodSandboxStatusResponse> SANDBOX_STATUS =
            Rpc.of(RUNTIME + "PodSandboxStatus", Cri.PodSandboxStatusRequest.class, Cri.PodSandboxStatusResponse.class);
    static final Rpc<Cri.ListPodSandboxRequest, Cri.ListPodSandboxResponse> LIST_SANDBOXES =
            Rpc.of(RUNTIME + "ListPodSandbox", Cri.ListPodSandboxRequest.class, Cri.ListPodSandboxResponse.class);
    static final Rpc<Cri.StopPodSandboxRequest, Cri.StopPodSandboxResponse> STOP_SANDBOX =
            Rpc.of(RUNTIME + "StopPodSandbox", Cri.StopPodSandboxRequest.class, Cri.StopPodSandboxResponse.class);
    static final Rpc<Cri.RemovePodSandboxRequest, Cri.RemovePodSandboxResponse> REMOVE_SANDBOX =
            Rpc.of(RUNTIME + "RemovePodSandbox", Cri.RemovePodSandboxRequest.class, Cri.RemovePodSandboxResponse.class);
    static final Rpc<Cri.CreateContainerRequest, Cri.CreateContainerResponse> CREATE_CONTAINER =
            Rpc.of(RUNTIME + "CreateContainer", Cri.CreateContainerRequest.class, Cri.CreateContainerResponse.class);
    static final Rpc<Cri.StartContainerRequest, Cri.StartContainerResponse> START_CONTAINER =
            Rpc.of(RUNTIME + "StartContainer", Cri.StartContainerRequest.class, Cri.StartContainerResponse.class);
    static final Rpc<Cri.UpdateContainerResourcesRequest, Cri.UpdateContainerResourcesResponse> UPDATE_RESOURCES =
            Rpc.of(
                    RUNTIME + "UpdateContainerResources",
                    Cri.UpdateContainerResourcesRequest.class,
                    Cri.UpdateContainerResourcesResponse.class);
    static final Rpc<Cri.StopContainerRequest, Cri.StopContainerResponse> STOP_CONTAINER =
            Rpc.of(RUNTIME + "StopContainer", Cri.StopContainerRequest.class, Cri.StopContainerResponse.class);
    static final Rpc<Cri.RemoveContainerRequest, Cri.RemoveContainerResponse> REMOVE_CONTAINER =
            Rpc.of(RUNTIME + "RemoveContainer", Cri.RemoveContainerRequest.class, Cri.RemoveContainerResponse.class);
    static final Rpc<Cri.ListContainersRequest, Cri.ListContainersResponse> LIST_CONTAINERS =
            Rpc.of(RUNTIME + "ListContainers", Cri.ListContainersRequest.class, Cri.ListContainersResponse.class);
    static final Rpc<Cri.ContainerStatusRequest, Cri.ContainerStatusResponse> CONTAINER_STATUS =
            Rpc.of(RUNTIME + "ContainerStatus", Cri.ContainerStatusRequest.class, Cri.ContainerStatusResponse.class);
    static final Rpc<Cri.ContainerStatsRequest, Cri.ContainerStatsResponse> CONTAINER_STATS =
            Rpc.of(RUNTIME + "ContainerStats", Cri.ContainerStatsRequest.class, Cri.ContainerStatsResponse.class);
    static final Rpc<Cri.ReopenContainerLogRequest, Cri.ReopenContainerLogResponse> REOPEN_LOG = Rpc.of(
            RUNTIME + "ReopenContainerLog", Cri.ReopenContainerLogRequest.class, Cri.ReopenContainerLogResponse.class);
    static final Rpc<Cri.ExecSyncRequest, Cri.ExecSyncResponse> EXEC_SYNC =
            Rpc.of(RUNTIME + "ExecSync", Cri.ExecSyncRequest.class, Cri.ExecSyncResponse.class);
    static final Rpc<Cri.ExecRequest, Cri.ExecResponse> EXEC =
            Rpc.of(RUNTIME + "Exec", Cri.ExecRequest.class, Cri.ExecResponse.class);
    static final Rpc<Cri.AttachRequest, Cri.AttachResponse> ATTACH =
            Rpc.of(RUNTIME + "Attach", Cri.AttachRequest.class, Cri.AttachResponse.class);
    static final Rpc<Cri.PortForwardRequest, Cri.PortForwardResponse> PORT_FORWARD =
            Rpc.of(RUNTIME + "PortForward", Cri.PortForwardRequest.class, Cri.PortForwardResponse.class);
    static final Rpc<Cri.ImageStatusRequest, Cri.ImageStatusResponse> IMAGE_STATUS =
            Rpc.of(IMAGES + "ImageStatus", Cri.ImageStatusRequest.class, Cri.ImageStatusResponse.class);
    static final Rpc<Cri.ListImagesRequest, Cri.ListImagesResponse> LIST_IMAGES =
            Rpc.of(IMAGES + "ListImages", Cri.ListImagesRequest.class, Cri.ListImagesResponse.class);
    static final Rpc<Cri.PullImageRequest, Cri.PullImageResponse> PULL_IMAGE =
            Rpc.of(IMAGES + "PullImage", Cri.PullImageRequest.class, Cri.PullImageResponse.class);
    static final Rpc<Cri.RemoveImageRequest, Cri.RemoveImageResponse> REMOVE_IMAGE =
            Rpc.of(IMAGES + "RemoveImage", Cri.RemoveImageRequest.class, Cri.RemoveImageResponse.class);
    static final Rpc<Cri.ImageFsInfoRequest, Cri.ImageFsInfoResponse> IMAGE_FILE_SYSTEMS =
            Rpc.of(IMAGES + "ImageFsInfo", Cri.ImageFsInfoRequest.class, Cri.ImageFsInfoResponse.class);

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
