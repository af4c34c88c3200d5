package io.cglet.agent.runtime.cri;

import io.cglet.agent.base.DiskUse;
import io.cglet.agent.base.net.Rpc;
import io.cglet.wire.Cri;

/** The methods of CRI v1 that cglet calls. */
final class Calls {
    private static final String RUNTIME = "runtime.v1.RuntimeService/";
    private static final String IMAGES = "runtime.v1.ImageService/";
    private static final Cri.Text TEXT = Cri.Text.getDefaultInstance();

    static final Cri.Nothing NOTHING = Cri.Nothing.getDefaultInstance();

    static final Rpc<Cri.Nothing, Cri.Version> VERSION =
            Rpc.of(RUNTIME + "Version", NOTHING, Cri.Version.getDefaultInstance());
    static final Rpc<Cri.StatusRequest, Cri.Status> STATUS =
            Rpc.of(RUNTIME + "Status", Cri.StatusRequest.getDefaultInstance(), Cri.Status.getDefaultInstance());
    static final Rpc<Cri.Nothing, Cri.RuntimeConfig> RUNTIME_CONFIG =
            Rpc.of(RUNTIME + "RuntimeConfig", NOTHING, Cri.RuntimeConfig.getDefaultInstance());
    static final Rpc<Cri.RunSandbox, Cri.Text> RUN_SANDBOX =
            Rpc.of(RUNTIME + "RunPodSandbox", Cri.RunSandbox.getDefaultInstance(), TEXT);
    static final Rpc<Cri.Inquiry, Cri.SandboxStatus> SANDBOX_STATUS = Rpc.of(
            RUNTIME + "PodSandboxStatus", Cri.Inquiry.getDefaultInstance(), Cri.SandboxStatus.getDefaultInstance());
    static final Rpc<Cri.SandboxQuery, Cri.SandboxList> LIST_SANDBOXES = Rpc.of(
            RUNTIME + "ListPodSandbox", Cri.SandboxQuery.getDefaultInstance(), Cri.SandboxList.getDefaultInstance());
    static final Rpc<Cri.Text, Cri.Nothing> STOP_SANDBOX = Rpc.of(RUNTIME + "StopPodSandbox", TEXT, NOTHING);
    static final Rpc<Cri.Text, Cri.Nothing> REMOVE_SANDBOX = Rpc.of(RUNTIME + "RemovePodSandbox", TEXT, NOTHING);
    static final Rpc<Cri.CreateContainer, Cri.Text> CREATE_CONTAINER =
            Rpc.of(RUNTIME + "CreateContainer", Cri.CreateContainer.getDefaultInstance(), TEXT);
    static final Rpc<Cri.Text, Cri.Nothing> START_CONTAINER = Rpc.of(RUNTIME + "StartContainer", TEXT, NOTHING);
    static final Rpc<Cri.UpdateContainerResources, Cri.Nothing> UPDATE_RESOURCES =
            Rpc.of(RUNTIME + "UpdateContainerResources", Cri.UpdateContainerResources.getDefaultInstance(), NOTHING);
    static final Rpc<Cri.StopContainer, Cri.Nothing> STOP_CONTAINER =
            Rpc.of(RUNTIME + "StopContainer", Cri.StopContainer.getDefaultInstance(), NOTHING);
    static final Rpc<Cri.Text, Cri.Nothing> REMOVE_CONTAINER = Rpc.of(RUNTIME + "RemoveContainer", TEXT, NOTHING);
    static final Rpc<Cri.ContainerQuery, Cri.ContainerList> LIST_CONTAINERS = Rpc.of(
            RUNTIME + "ListContainers",
            Cri.ContainerQuery.getDefaultInstance(),
            Cri.ContainerList.getDefaultInstance());
    static final Rpc<Cri.Inquiry, Cri.ContainerStatus> CONTAINER_STATUS = Rpc.of(
            RUNTIME + "ContainerStatus", Cri.Inquiry.getDefaultInstance(), Cri.ContainerStatus.getDefaultInstance());
    static final Rpc<Cri.Text, Cri.ContainerStats> CONTAINER_STATS =
            Rpc.of(RUNTIME + "ContainerStats", TEXT, Cri.ContainerStats.getDefaultInstance());
    static final Rpc<Cri.Text, Cri.Nothing> REOPEN_LOG = Rpc.of(RUNTIME + "ReopenContainerLog", TEXT, NOTHING);
    static final Rpc<Cri.ExecSync, Cri.ExecResult> EXEC_SYNC =
            Rpc.of(RUNTIME + "ExecSync", Cri.ExecSync.getDefaultInstance(), Cri.ExecResult.getDefaultInstance());
    static final Rpc<Cri.Exec, Cri.Text> EXEC = Rpc.of(RUNTIME + "Exec", Cri.Exec.getDefaultInstance(), TEXT);
    static final Rpc<Cri.Attach, Cri.Text> ATTACH = Rpc.of(RUNTIME + "Attach", Cri.Attach.getDefaultInstance(), TEXT);
    static final Rpc<Cri.PortForward, Cri.Text> PORT_FORWARD =
            Rpc.of(RUNTIME + "PortForward", Cri.PortForward.getDefaultInstance(), TEXT);
    static final Rpc<Cri.ImageRequest, Cri.ImageStatus> IMAGE_STATUS =
            Rpc.of(IMAGES + "ImageStatus", Cri.ImageRequest.getDefaultInstance(), Cri.ImageStatus.getDefaultInstance());
    static final Rpc<Cri.Nothing, Cri.ImageList> LIST_IMAGES =
            Rpc.of(IMAGES + "ListImages", NOTHING, Cri.ImageList.getDefaultInstance());
    static final Rpc<Cri.Pull, Cri.Text> PULL_IMAGE = Rpc.of(IMAGES + "PullImage", Cri.Pull.getDefaultInstance(), TEXT);
    static final Rpc<Cri.ImageRequest, Cri.Nothing> REMOVE_IMAGE =
            Rpc.of(IMAGES + "RemoveImage", Cri.ImageRequest.getDefaultInstance(), NOTHING);
    static final Rpc<Cri.Nothing, Cri.ImageFileSystems> IMAGE_FILE_SYSTEMS =
            Rpc.of(IMAGES + "ImageFsInfo", NOTHING, Cri.ImageFileSystems.getDefaultInstance());

    private Calls() {}

    static Cri.Text text(String value) {
        return Cri.Text.newBuilder().setValue(value).build();
    }

    static Cri.Number number(long value) {
        return Cri.Number.newBuilder().setValue(value).build();
    }

    static Cri.Inquiry inDetail(String id) {
        return Cri.Inquiry.newBuilder().setId(id).setVerbose(true).build();
    }

    static Cri.ImageRequest image(String reference) {
        return Cri.ImageRequest.newBuilder()
                .setImage(Cri.ImageSpec.newBuilder().setImage(reference))
                .build();
    }

    static DiskUse diskUse(Cri.FileSystemUse use) {
        return new DiskUse(use.getBytes().getValue(), use.getInodes().getValue());
    }
}
