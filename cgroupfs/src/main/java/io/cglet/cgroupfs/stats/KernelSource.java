package io.cglet.cgroupfs.stats;

import io.cglet.cgroupfs.kernel.Kernel;
import io.cglet.cgroupfs.linux.Errno;
import io.cglet.cgroupfs.linux.KernelException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;

/** The files of a {@link Kernel}, such as the simulated one. */
record KernelSource(Kernel kernel) implements Source {
    @Override
    public String readExactly(String file) {
        try {
            return kernel.read(Path.of(file));
        } catch (KernelException e) {
            requireAbsence(e);
            return "";
        }
    }

    @Override
    public boolean exists(String file) {
        return kernel.exists(Path.of(file));
    }

    @Override
    public List<String> directories(String directory) {
        try {
            return kernel.directories(Path.of(directory));
        } catch (KernelException e) {
            requireAbsence(e);
            return List.of();
        }
    }

    private static void requireAbsence(KernelException e) {
        if (!Set.of(Errno.ENOENT, Errno.ENODEV, Errno.EOPNOTSUPP, Errno.EACCES).contains(e.errno())) {
            throw new UncheckedIOException(e);
        }
    }
}
