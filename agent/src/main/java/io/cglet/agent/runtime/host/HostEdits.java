package io.cglet.agent.runtime.host;

import io.cglet.agent.base.Failures;
import io.cglet.agent.runtime.ContainerEdits;
import io.cglet.agent.runtime.NotReady;
import io.cglet.cgroupfs.mounts.MountLayout;
import io.cglet.cgroupfs.mounts.MountLayout.Bind;
import io.cglet.cgroupfs.mounts.MountLayout.DeviceNode;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * A container's {@link ContainerEdits} as a plain process can have them.
 *
 * @param env the variables of its CDI devices, which override its own. The others are in its invocation already
 */
record HostEdits(Map<String, String> env, List<Bind> binds, List<DeviceNode> devices) {
    private static final int TYPE_BITS = 0xf000;
    private static final Set<Integer> DEVICE_TYPES = Set.of(0x2000, 0x6000);

    /** Blocks. A failure is a {@link NotReady}. */
    static HostEdits of(ContainerEdits given, Credentials user, Host host) {
        try {
            ContainerEdits cdi = new CdiSpecs(List.of(
                            Path.of("/etc/cdi"),
                            Path.of("/var/run/cdi"),
                            host.folder().resolveSibling("cdi")))
                    .resolve(given);
            ContainerEdits all = cdi.and(given);
            HostEdits edits = new HostEdits(cdi.env(), new ArrayList<>(), new ArrayList<>());
            for (ContainerEdits.Mount mount : all.mounts()) {
                edits.binds.add(bind(mount.hostPath(), mount.containerPath(), mount.readOnly()));
            }
            for (ContainerEdits.Device device : all.devices()) {
                edits.add(device, user, host.mayMount());
            }
            return edits;
        } catch (IOException | InvalidPathException e) {
            throw new NotReady("CreateContainerError", Failures.describe(e));
        }
    }

    private static Bind bind(String hostPath, String containerPath, boolean readOnly) throws IOException {
        Path source = Path.of(hostPath);
        if (!source.isAbsolute() || !Files.exists(source)) {
            throw new IOException(
                    "it is to have \"" + hostPath + "\" at " + containerPath + ", but the machine has no such file");
        }
        return new Bind(
                source.toRealPath(),
                Path.of("/", containerPath).normalize(),
                readOnly ? MountLayout.Access.READ_ONLY : MountLayout.Access.READ_WRITE,
                MountLayout.Propagation.PRIVATE);
    }

    /** A read-only mount does not stop a write to a device. Only the mode of its node does, and not root's. */
    private void add(ContainerEdits.Device device, Credentials user, boolean mayMakeNodes) throws IOException {
        boolean writable = device.permissions().contains("w");
        Bind bind = bind(device.hostPath(), device.containerPath(), !writable);
        boolean isDevice = DEVICE_TYPES.contains((Integer) Files.getAttribute(bind.source(), "unix:mode") & TYPE_BITS);
        if (isDevice && mayMakeNodes && user.uid() != 0) {
            int mode = (device.permissions().contains("r") ? 0400 : 0) | (writable ? 0200 : 0);
            devices.add(new DeviceNode(bind.source(), bind.target(), (int) user.uid(), (int) user.gid(), mode));
        } else if (isDevice && !writable && Files.isWritable(bind.source())) {
            throw new IOException("device " + device.containerPath() + " is to be read-only, which a host container"
                    + " can be held to only if the agent is root and runAsUser names another user");
        } else if (!writable || !bind.source().equals(bind.target())) {
            binds.add(bind);
        }
    }

    boolean hasMounts() {
        return !binds.isEmpty() || !devices.isEmpty();
    }
}
