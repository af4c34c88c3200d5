package io.cglet.agent.runtime.cri;

import io.cglet.agent.model.api.Container;
import io.cglet.agent.model.api.VolumeMount;
import io.cglet.agent.model.api.VolumeSource;
import io.cglet.agent.model.config.ImageConfig;
import io.cglet.agent.runtime.ContainerId;
import io.cglet.agent.runtime.ContainerMount;
import io.cglet.agent.runtime.Launch;
import io.cglet.wire.Cri;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;

/** One run as CRI's description of a container. */
record ContainerConfigs(
        CriHost host, Launch launch, CriPod.Ready ready, List<ContainerMount> volumes, ImageConfig settings) {

    Cri.ContainerConfig build(CriFiles files, RunLog log) throws IOException {
        ContainerId id = launch.id();
        Container spec = launch.spec();
        var invocation = launch.invocation();
        Cri.Image image = ready.imageOf(spec);

        SecurityContexts security = new SecurityContexts(
                ready.context().pod(), host.stateDir(), settings, ready.placed().userRange());
        var unified = host.unifiedSettings(ready.context().cgroup());
        var resources = ContainerResources.of(launch.settings()).forCreation(unified);
        Cri.ContainerConfig.Builder config = Cri.ContainerConfig.newBuilder()
                .setMetadata(Cri.ContainerMetadata.newBuilder()
                        .setName(id.container())
                        .setAttempt(id.attempt()))
                .setImage(
                        Calls.imageSpec(image.getId()).setAsWritten(spec.image().orElse("")))
                .addAllCommand(invocation.command())
                .addAllArgs(invocation.args())
                .setWorkingDir(spec.workingDir().orElse(""))
                .putAllLabels(Labels.of(ready.context(), host.stateDir()))
                .putLabels(Labels.CONTAINER, id.container())
                .putAllAnnotations(launch.edits().annotations())
                .putAnnotations("io.kubernetes.container.restartCount", Integer.toString(id.attempt()))
                .setLogPath(id.container() + "/" + log.current().getFileName())
                .setStdin(spec.stdin())
                .setStdinOnce(spec.stdinOnce())
                .setTty(spec.tty())
                .setStopSignal(
                        spec.lifecycle().stopSignal().map(StopSignals::numberOf).orElse(0))
                .setLinux(Cri.LinuxContainerConfig.newBuilder()
                        .setResources(resources.setOomScoreAdj(launch.oomScoreAdj()))
                        .setSecurity(security.ofContainer(spec, image, launch.target())));
        invocation
                .env()
                .forEach((name, value) ->
                        config.addEnv(Cri.KeyValue.newBuilder().setName(name).setValue(value)));
        for (Cri.Mount.Builder mount : mounts(files)) {
            config.addMounts(mount.addAllUids(security.idRanges()).addAllGids(security.idRanges()));
        }
        launch.edits()
                .devices()
                .forEach(device -> config.addDevices(Cri.Device.newBuilder()
                        .setHostPath(device.hostPath())
                        .setContainerPath(device.containerPath())
                        .setPermissions(device.permissions())));
        launch.edits()
                .cdiDevices()
                .forEach(name -> config.addCdiDevices(Cri.CDIDevice.newBuilder().setName(name)));
        return config.build();
    }

    private List<Cri.Mount.Builder> mounts(CriFiles files) {
        List<Cri.Mount.Builder> mounts = new ArrayList<>();
        launch.edits()
                .mounts()
                .forEach(mount -> mounts.add(Cri.Mount.newBuilder()
                        .setContainerPath(mount.containerPath())
                        .setHostPath(mount.hostPath())
                        .setReadOnly(mount.readOnly())));
        volumes.forEach(volume -> mounts.add(mount(volume)));
        Map<String, Path> own = new TreeMap<>(Map.of(launch.spec().terminationMessagePath(), files.message()));
        ready.placed().nameFiles().forEach((inside, file) -> own.put(inside.toString(), file));
        mounts.forEach(mount -> own.remove(mount.getContainerPath()));
        boolean readOnlyRoot = launch.spec().securityContext().readOnlyRootFilesystem();
        own.forEach((inside, file) -> mounts.add(Cri.Mount.newBuilder()
                .setContainerPath(inside)
                .setHostPath(file.toString())
                .setRelabel(true)
                .setReadOnly(readOnlyRoot && !file.equals(files.message()))));
        return mounts;
    }

    private Cri.Mount.Builder mount(ContainerMount asked) {
        VolumeSource source = asked.volume().source();
        Cri.Mount.Builder mount = Cri.Mount.newBuilder()
                .setContainerPath(asked.containerPath())
                .setReadOnly(asked.isReadOnly())
                .setRecursiveReadOnly(asked.isReadOnly()
                        && asked.spec().recursiveReadOnly() != VolumeMount.RecursiveReadOnly.DISABLED
                        && ready.facts().featuresOf(ready.context().handler()).getRecursiveReadOnly())
                .setRelabel(source instanceof VolumeSource.Projected || source instanceof VolumeSource.EmptyDir)
                .setPropagation(
                        switch (asked.spec().propagation()) {
                            case NONE -> Cri.MountPropagation.PRIVATE;
                            case HOST_TO_CONTAINER -> Cri.MountPropagation.HOST_TO_CONTAINER;
                            case BIDIRECTIONAL -> Cri.MountPropagation.BIDIRECTIONAL;
                        });
        if (source instanceof VolumeSource.Image image) {
            Cri.Image pulled = Objects.requireNonNull(ready.images().get(image.reference()));
            return mount.setImage(Calls.imageSpec(pulled.getId())).setImageSubPath(asked.subPath());
        }
        return mount.setHostPath(asked.hostPath().orElseThrow().toString());
    }
}
