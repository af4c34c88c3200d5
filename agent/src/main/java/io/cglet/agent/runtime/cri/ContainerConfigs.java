package io.cglet.agent.runtime.cri;

import com.fasterxml.jackson.databind.JsonNode;
import io.cglet.agent.base.Modes;
import io.cglet.agent.managers.volume.SubPathMounts;
import io.cglet.agent.model.api.Volume;
import io.cglet.agent.model.config.ImageConfig;
import io.cglet.agent.policy.environment.Expansion;
import io.cglet.agent.runtime.ContainerId;
import io.cglet.agent.runtime.Launch;
import io.cglet.wire.Cri;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;

/** One run as CRI's description of a container. */
record ContainerConfigs(
        CriHost host, Launch launch, ContainerPreparer.Ready ready, SubPathMounts subPaths, ImageConfig settings) {
    Cri.Image image() {
        return Objects.requireNonNull(ready.images().get(launch.spec().image().orElse("")));
    }

    /** Mounts the container's subPaths, for the caller to release. */
    Cri.ContainerConfig build(CriFiles files) throws IOException {
        ContainerId id = launch.id();
        JsonNode json = PodFields.jsonOf(ready.context().pod(), id.container());
        SecurityContexts confinement = new SecurityContexts(
                ready.context().pod(), host.stateDir(), settings, ready.placed().userRange());
        Cri.ContainerConfig.Builder config = Cri.ContainerConfig.newBuilder()
                .setMetadata(Cri.ContainerMetadata.newBuilder()
                        .setName(id.container())
                        .setAttempt(id.attempt()))
                .setImage(Cri.ImageSpec.newBuilder()
                        .setImage(image().getId())
                        .setAsWritten(launch.spec().image().orElse("")))
                .addAllCommand(launch.invocation().command())
                .addAllArgs(launch.invocation().args())
                .setWorkingDir(launch.spec().workingDir().orElse(""))
                .putAllLabels(Labels.of(ready.context(), host.stateDir()))
                .putLabels(Labels.CONTAINER, id.container())
                .putAnnotations("io.kubernetes.container.restartCount", Integer.toString(id.attempt()))
                .setLogPath(id.container() + "/" + files.log().getFileName())
                .setStdin(json.path("stdin").asBoolean())
                .setStdinOnce(json.path("stdinOnce").asBoolean())
                .setTty(json.path("tty").asBoolean())
                .setStopSignal(launch.spec()
                        .lifecycle()
                        .stopSignal()
                        .map(StopSignals::numberOf)
                        .orElse(0))
                .setLinux(Cri.LinuxContainerConfig.newBuilder()
                        .setResources(ContainerResources.of(launch.settings())
                                .forCreation(
                                        host.unifiedSettings(ready.context().cgroup()))
                                .setOomScoreAdj(launch.oomScoreAdj()))
                        .setSecurity(confinement.ofContainer(id.container(), image())));
        launch.invocation()
                .env()
                .forEach((name, value) ->
                        config.addEnv(Cri.KeyValue.newBuilder().setName(name).setValue(value)));
        for (Cri.Mount.Builder mount : mounts(json, files)) {
            config.addMounts(mount.addAllUids(confinement.idRanges()).addAllGids(confinement.idRanges()));
        }
        return config.build();
    }

    private List<Cri.Mount.Builder> mounts(JsonNode json, CriFiles files) throws IOException {
        List<Cri.Mount.Builder> mounts = new ArrayList<>();
        List<Cri.Mount.Builder> projected = new ArrayList<>();
        List<Volume> usable = PodFields.mounted(ready.context().pod());
        for (JsonNode mount : json.path("volumeMounts")) {
            Optional<Volume> volume = usable.stream()
                    .filter(it -> it.name().equals(mount.path("name").asText()))
                    .findFirst();
            if (volume.isPresent()) {
                Cri.Mount.Builder made = mount(mount, volume.get(), mounts.size());
                mounts.add(made);
                if (volume.get().isProjected() && subPath(mount).isEmpty()) {
                    projected.add(made);
                }
            }
        }
        for (Cri.Mount.Builder outer : projected) {
            for (Cri.Mount.Builder inner : mounts) {
                makeMountPoint(outer, inner);
            }
        }
        Map<String, Path> own =
                new TreeMap<>(Map.of(launch.spec().terminationMessagePath(), files.terminationMessage()));
        ready.placed().hostsFile().ifPresent(file -> own.put("/etc/hosts", file));
        mounts.forEach(mount -> own.remove(mount.getContainerPath()));
        boolean readOnlyRoot =
                json.at("/securityContext/readOnlyRootFilesystem").asBoolean();
        own.forEach((inside, file) -> mounts.add(Cri.Mount.newBuilder()
                .setContainerPath(inside)
                .setHostPath(file.toString())
                .setRelabel(true)
                .setReadOnly(readOnlyRoot && inside.equals("/etc/hosts"))));
        return mounts;
    }

    /** The runtime cannot make one inside a volume that it has mounted read-only. */
    private static void makeMountPoint(Cri.Mount.Builder outer, Cri.Mount.Builder inner) throws IOException {
        Path top = Path.of(outer.getContainerPath()).normalize();
        Path place = Path.of(inner.getContainerPath()).normalize();
        if (!place.startsWith(top)) {
            return;
        }
        Path point = Path.of(outer.getHostPath());
        for (Path name : top.relativize(place)) {
            point = point.resolve(name);
            boolean isFile = point.endsWith(top.relativize(place))
                    && !inner.hasImage()
                    && !Files.isDirectory(Path.of(inner.getHostPath()));
            if (Files.notExists(point)) {
                Modes.set(isFile ? Files.createFile(point) : Files.createDirectory(point), 0755);
            }
        }
    }

    private Cri.Mount.Builder mount(JsonNode json, Volume volume, int index) throws IOException {
        boolean readOnly = json.path("readOnly").asBoolean()
                || volume.source().path("readOnly").asBoolean()
                || volume.isProjected()
                || volume.isImage();
        Cri.Mount.Builder mount = Cri.Mount.newBuilder()
                .setContainerPath(("/" + json.path("mountPath").asText()).replaceFirst("^//", "/"))
                .setReadOnly(readOnly)
                .setRecursiveReadOnly(readOnly
                        && !json.path("recursiveReadOnly").asText("Disabled").equals("Disabled")
                        && ready.facts().featuresOf(ready.context().handler()).getRecursiveReadOnly())
                .setRelabel(volume.isProjected() || volume.kind().equals(Volume.EMPTY_DIR))
                .setPropagation(
                        switch (json.path("mountPropagation").asText()) {
                            case "HostToContainer" -> Cri.MountPropagation.HOST_TO_CONTAINER;
                            case "Bidirectional" -> Cri.MountPropagation.BIDIRECTIONAL;
                            default -> Cri.MountPropagation.PRIVATE;
                        });
        String subPath = subPath(json);
        if (volume.isImage()) {
            Cri.Image image = Objects.requireNonNull(
                    ready.images().get(volume.source().path("reference").asText()));
            return mount.setImage(Cri.ImageSpec.newBuilder().setImage(image.getId()))
                    .setImageSubPath(subPath);
        }
        Path whole = Objects.requireNonNull(ready.placed().volumes().get(volume.name()));
        return mount.setHostPath((subPath.isEmpty()
                        ? whole
                        : subPaths.expose(whole, subPath, launch.id().container(), index))
                .toString());
    }

    private String subPath(JsonNode mount) throws IOException {
        String expression = mount.path("subPathExpr").asText();
        for (MatchResult reference : Pattern.compile("(?<!\\$)\\$\\(([^)]*)\\)")
                .matcher(expression)
                .results()
                .toList()) {
            if (launch.invocation().env().getOrDefault(reference.group(1), "").isEmpty()) {
                throw new IOException("subPathExpr needs the variable " + reference.group(1) + ", which has no value");
            }
        }
        return expression.isEmpty()
                ? mount.path("subPath").asText()
                : Expansion.expand(expression, launch.invocation().env());
    }
}
