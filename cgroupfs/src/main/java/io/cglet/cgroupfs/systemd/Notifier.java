package io.cglet.cgroupfs.systemd;

import io.cglet.cgroupfs.linux.KernelException;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.Map;
import java.util.Optional;

/** Tells systemd how a {@code Type=notify} service is doing. Outside such a service it does nothing. Thread-safe. */
public final class Notifier {
    private final String socket;
    private final Optional<Duration> watchdogTimeout;

    Notifier(Map<String, String> environment, long ownPid) {
        socket = environment.getOrDefault("NOTIFY_SOCKET", "");
        String pid = Long.toString(ownPid);
        boolean ours = !socket.isEmpty()
                && environment.getOrDefault("WATCHDOG_PID", pid).equals(pid);
        watchdogTimeout = Optional.ofNullable(environment.get("WATCHDOG_USEC"))
                .filter(micros -> ours && micros.matches("[1-9][0-9]{0,17}"))
                .map(micros -> Duration.of(Long.parseLong(micros), ChronoUnit.MICROS));
    }

    public static Notifier fromEnvironment() {
        return new Notifier(System.getenv(), ProcessHandle.current().pid());
    }

    /** Start-up, or a reload, is complete. */
    public void ready() throws KernelException {
        send("READY=1");
    }

    /** The line that {@code systemctl status} shows. */
    public void status(String text) throws KernelException {
        // A newline would start another assignment.
        send("STATUS=" + text.replaceAll("\\p{Cc}", " "));
    }

    /** How often to call {@link #pingWatchdog}: half of WatchdogSec. Empty if there is no watchdog. */
    public Optional<Duration> watchdogInterval() {
        return watchdogTimeout.map(timeout -> timeout.dividedBy(2));
    }

    public void pingWatchdog() throws KernelException {
        send("WATCHDOG=1");
    }

    /** To be followed by {@link #ready}. */
    public void reloading() throws KernelException {
        // Type=notify-reload wants CLOCK_MONOTONIC, which is what nanoTime reads on Linux.
        send("RELOADING=1\nMONOTONIC_USEC=" + System.nanoTime() / 1000);
    }

    public void stopping() throws KernelException {
        send("STOPPING=1");
    }

    /** Asks systemd to wait at least this much longer for the start or the stop that is under way. */
    public void extendTimeout(Duration time) throws KernelException {
        send("EXTEND_TIMEOUT_USEC=" + time.toNanos() / 1000);
    }

    private void send(String assignments) throws KernelException {
        if (!socket.isEmpty()) {
            Datagrams.send(socket, assignments);
        }
    }
}
