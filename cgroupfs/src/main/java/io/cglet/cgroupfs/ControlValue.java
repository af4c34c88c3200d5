package io.cglet.cgroupfs;

/**
 * What one control file reads back once a setting is written, without the last newline. A file of IO limits has a line
 * for each limited disk.
 *
 * @param isDefault whether a new cgroup reads the same
 */
public record ControlValue(Setting setting, String file, String text, boolean isDefault) {}
