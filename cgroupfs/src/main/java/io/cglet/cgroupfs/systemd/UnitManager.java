package io.cglet.cgroupfs.systemd;

import java.io.IOException;
import java.util.List;
import java.util.Map;

/** What it takes of systemd to change a unit that someone else has made. Calls block. */
public interface UnitManager {
    /** As {@code systemctl show} prints them. Of the manager itself if the unit is empty. */
    Map<String, String> show(String unit, List<String> properties) throws IOException;

    /** Takes assignments such as {@code CPUWeight=39}. They last across reloads, until the next boot. */
    void setProperties(String unit, List<String> assignments) throws IOException;

    /** As {@code systemctl daemon-reload}. */
    void reload() throws IOException;
}
