package io.cglet.cgroupfs.time;

/** The machine's time. */
public interface Clock {
    Moment now();

    /** Names this boot. Moments and process ids from another boot cannot be compared with this one's. */
    String bootId();
}
