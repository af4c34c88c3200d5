package io.cglet.agent.inspect;

import io.cglet.agent.events.Event;
import io.cglet.agent.state.StateDir;
import java.io.IOException;
import java.util.List;

/** What the state folder remembers of things that are over. */
final class Past {
    private Past() {}

    static List<Target.Departure> departures(StateDir folder) throws IOException {
        return List.of();
    }

    static List<Event> events(StateDir folder, Occupant occupant) {
        return List.of();
    }
}
