package io.cglet.cgroupfs.kernel;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;

/** Lists a cgroup's children without a stat of each of its dozens of files, and without native code. */
public final class Subfolders {
    private Subfolders() {}

    public static List<String> of(File folder) throws IOException {
        // A directory is linked from its parent, from itself and from each child.
        int links = (Integer) Files.getAttribute(folder.toPath(), "unix:nlink");
        if (links == 2) {
            return List.of();
        }
        String[] names = folder.list();
        if (names == null) {
            throw new IOException("cannot list " + folder);
        }
        List<String> found = new ArrayList<>();
        List<String> unlikely = new ArrayList<>();
        for (String name : names) {
            if (looksLikeControlFile(name)) {
                unlikely.add(name);
            } else if (new File(folder, name).isDirectory()) {
                found.add(name);
            }
        }
        if (links < 2 || found.size() < links - 2) {
            unlikely.stream()
                    .filter(name -> new File(folder, name).isDirectory())
                    .forEach(found::add);
        }
        return found;
    }

    private static boolean looksLikeControlFile(String name) {
        return switch (name.substring(0, Math.max(0, name.indexOf('.')))) {
            case "cgroup", "cpu", "cpuacct", "cpuset", "memory", "io", "blkio", "pids", "hugetlb", "misc", "rdma" ->
                true;
            default -> false;
        };
    }
}
