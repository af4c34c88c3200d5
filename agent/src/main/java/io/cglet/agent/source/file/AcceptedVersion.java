package io.cglet.agent.source.file;

import io.cglet.agent.model.manifest.Footprint;
import io.cglet.cgroupfs.linux.Inode;
import java.nio.file.Path;
import java.util.Optional;

/** The version of a file that is in force, with its copy in the state folder and its share of the node's limits. */
final class AcceptedVersion {
    private final Path path;
    private final LastGood lastGood;
    private final NodeUsage usage;

    private Contents contents = Contents.NONE;
    private Footprint footprint = Footprint.NONE;
    private Optional<Location> location = Optional.empty();
    private boolean complete;
    private boolean exists;

    AcceptedVersion(Path path, LastGood lastGood, NodeUsage usage) {
        this.path = path;
        this.lastGood = lastGood;
        this.usage = usage;
        usage.replace(Footprint.NONE, Footprint.ONE_SOURCE);
    }

    Contents contents() {
        return contents;
    }

    /** If not, pods that came from the file may be missing from the contents, and are left as they are. */
    boolean isComplete() {
        return complete;
    }

    /** Whether anything would be lost with it. */
    boolean holdsAnything() {
        return complete ? !contents.equals(Contents.NONE) : exists;
    }

    Optional<Location> location() {
        return location;
    }

    Optional<LastGood.Copy> copy() {
        return lastGood.find(path);
    }

    Optional<String> refusalOf(Footprint next) {
        return usage.refusal(footprint, next);
    }

    /** For a version that an earlier agent had in force. */
    void recall(Contents known, Footprint size, boolean isComplete, Optional<Location> lastSeenAt) {
        set(known, size, isComplete);
        location = lastSeenAt;
    }

    void accept(byte[] content, Contents next, Footprint size) {
        set(next, size, true);
        confirm(content);
    }

    /** The file holds this version now. */
    void confirm(byte[] content) {
        keep(content, Locations.inodeOf(path));
    }

    /** Whoever keeps Secrets on tmpfs means them never to reach a disk. */
    private void keep(byte[] content, Optional<Inode> inode) {
        boolean offDisk = (!complete || !contents.secrets().isEmpty())
                && location.filter(Location::inMemory).isPresent();
        lastGood.keep(new LastGood.Copy(path.toString(), content, inode, location), offDisk);
    }

    private void set(Contents next, Footprint size, boolean isComplete) {
        usage.replace(footprint, size);
        contents = next;
        footprint = size;
        complete = isComplete;
        exists = true;
    }

    void moveTo(Optional<Location> next) {
        if (!next.equals(location)) {
            location = next;
            copy().ifPresent(copy -> keep(copy.content(), copy.inode()));
        }
    }

    /**
     * Why the file's absence need not mean that somebody deleted it.
     *
     * @param folderInUse whether other files of its folder are in force
     * @param folderRenamed whether that folder has just been renamed into place
     */
    Optional<String> doubtOfDeletion(Locations locations, boolean folderInUse, boolean folderRenamed) {
        if (!holdsAnything()) {
            return Optional.empty();
        }
        if (location.isEmpty()) {
            return folderInUse && complete
                    ? Optional.empty()
                    : Optional.of(
                            "the file is missing, and cglet cannot tell whether it was deleted or its folder was replaced");
        }
        Location before = location.get();
        Optional<Location> here = locations.of(path);
        Optional<String> unmounted = locations.unmountedFolder(before);
        if (unmounted.isPresent() || here.isEmpty()) {
            return Optional.of(unmounted.map(it -> it + " is not mounted").orElse("its folder is missing"));
        }
        boolean swapped = folderRenamed || !here.get().realFolder().equals(before.realFolder());
        if (here.get().folder().equals(before.folder()) || (swapped && folderInUse)) {
            return Optional.empty();
        }
        // A folder that arrived empty is no more whole for the files that are put in it later.
        moveTo(Optional.of(before.inFolder(here.get().realFolder())));
        return Optional.of("its folder was replaced by one without this file");
    }

    void drop() {
        usage.replace(footprint.plus(Footprint.ONE_SOURCE), Footprint.NONE);
        lastGood.drop(path);
    }
}
