package io.cglet.cgroupfs.stats;

import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.Limit;
import io.cglet.cgroupfs.mounts.Hierarchy;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;

/** A cgroup's directory in one hierarchy. Without a {@code path}, which ends in a slash, it has no files. */
record Folder(Source source, String path) {
    static Folder of(Source source, Optional<Hierarchy> hierarchy, CgroupPath cgroup) {
        if (hierarchy.isEmpty() || !cgroup.startsWith(hierarchy.get().root())) {
            return new Folder(source, "");
        }
        StringBuilder path = new StringBuilder(hierarchy.get().mountPoint().toString()).append('/');
        for (int i = hierarchy.get().root().names().size(); i < cgroup.names().size(); i++) {
            path.append(cgroup.names().get(i)).append('/');
        }
        return new Folder(source, path.toString());
    }

    String read(String file) {
        return path.isEmpty() ? "" : source.read(path.concat(file));
    }

    OptionalLong number(String file) {
        String text = read(file);
        return text.isEmpty() ? OptionalLong.empty() : OptionalLong.of(Fields.number(text));
    }

    Optional<Bytes> bytes(String file) {
        OptionalLong number = number(file);
        return number.isEmpty() ? Optional.empty() : Optional.of(new Bytes(number.getAsLong()));
    }

    Limit limit(String file) {
        return Fields.limit(read(file));
    }

    boolean exists() {
        return has("cgroup.procs");
    }

    boolean has(String file) {
        return !path.isEmpty() && source.exists(path.concat(file));
    }

    List<String> children() {
        return path.isEmpty() ? List.of() : source.directories(path);
    }
}
