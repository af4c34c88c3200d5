package io.cglet.cgroupfs;

/** A whole disk, by its device number. */
public record BlockDevice(int major, int minor) implements Comparable<BlockDevice> {
    /** Reads {@code MAJOR:MINOR}. */
    public static BlockDevice parse(String text) {
        int colon = text.indexOf(':');
        if (colon < 0) {
            throw new IllegalArgumentException("\"" + text + "\" is not MAJOR:MINOR");
        }
        return new BlockDevice(Integer.parseInt(text.substring(0, colon)), Integer.parseInt(text.substring(colon + 1)));
    }

    @Override
    public int compareTo(BlockDevice other) {
        return major != other.major ? Integer.compare(major, other.major) : Integer.compare(minor, other.minor);
    }

    @Override
    public String toString() {
        return major + ":" + minor;
    }
}
