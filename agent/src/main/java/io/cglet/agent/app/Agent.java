package io.cglet.agent.app;

import io.cglet.agent.base.EventLoop;
import io.cglet.agent.base.Futures;
import io.cglet.agent.pods.Reconciler;
import io.cglet.agent.report.events.Event;
import io.cglet.agent.report.events.EventLog;
import io.cglet.agent.report.status.PodSummary;
import io.cglet.agent.server.control.ControlServer;
import io.cglet.agent.server.control.RemoteCommands;
import io.cglet.agent.source.SourceSnapshot;
import io.cglet.cgroupfs.systemd.Notifier;
import io.cglet.cgroupfs.systemd.Systemd;
import io.cglet.cgroupfs.time.Moment;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;

/** A running node agent. One thread calls {@link #run}; any other may tell it to reload or to stop. */
public final class Agent implements Daemon {
    private final AgentOptions options;
    private final Resources opened;
    private final AgentParts parts;
    private final EventLoop loop;
    private final Reconciler reconciler;
    private final ServiceReports service;
    private final OptionalServers servers;
    private final Reloader reloader;
    private final RemoteCommands commands = new RemoteCommands();
    private volatile boolean endsForGood;
    private boolean ending;

    private Agent(AgentOptions options, Resources opened, AgentParts parts, OptionalServers servers) {
        this.servers = servers;

        this.options = options;
        this.opened = opened;
        this.parts = parts;
        this.loop = parts.loop();
        this.reconciler = parts.reconciler();
        this.service = new ServiceReports(
                Notifier.fromEnvironment(), parts.deps().events(), reconciler.queries(), options.simulated());
        this.reloader = new Reloader(parts, options, servers, service);
    }

    /**
     * Takes the state folder and the cgroup subtree, and adopts the pods that are there.
     *
     * @param listener hears of every event, on any thread, and must not block
     */
    public static Agent open(AgentOptions options, Consumer<Event> listener) throws IOException {
        return open(options, listener, true);
    }

    /** Opens an agent that starts nothing and stops every pod. A read-only port that is taken does not keep it from that. */
    public static Agent openToStopPods(AgentOptions options, Consumer<Event> listener) throws IOException {
        Agent agent = open(options, listener, false);
        agent.stopPods();
        return agent;
    }

    private static Agent open(AgentOptions options, Consumer<Event> listener, boolean serves) throws IOException {
        Resources opened = new Resources();
        List<Consumer<Event>> listeners = new CopyOnWriteArrayList<>(List.of(listener));
        try {
            AgentParts parts =
                    new Assembly(options, event -> listeners.forEach(it -> it.accept(event)), opened).assemble(!serves);
            OptionalServers servers = serves ? OptionalServers.open(parts, options, opened) : OptionalServers.NONE;
            listeners.add(servers::heard);
            Agent agent = new Agent(options, opened, parts, servers);
            ControlServer control =
                    opened.add(new ControlServer(options.stateDir().socket(), new Requests(parts, agent.commands)));
            parts.plugins().start(parts.reconciler().queries(), control);
            return agent;
        } catch (IOException e) {
            opened.close();
            throw e;
        }
    }

    /** Lets clients hand over commands that only print. */
    public Agent runningCommandsWith(RemoteCommands.Runner runner) {
        commands.use(runner);
        return this;
    }

    /** One line on where limits are enforced. */
    @Override
    public String description() {
        return parts.deps().subtree().description()
                + servers.cluster()
                        .map(link -> "; node " + parts.identity().name() + " of " + link.server())
                        .orElse("");
    }

    /** Runs the loop until the agent has stopped. If no pod is left then, neither is any cgroup. */
    @Override
    public void run() throws IOException, InterruptedException {
        opened.add(WarmUp.start(options, parts, !endsForGood));
        Consumer<SourceSnapshot> offer = snapshot -> loop.execute(() -> reconciler.offer(snapshot));
        parts.source().start(snapshot -> {
            parts.claims().limitBy(snapshot.policies());
            parts.claims().follow(snapshot.storage());
            offer.accept(snapshot);
            if (!endsForGood) {
                parts.policies().offer(snapshot);
            }
        });
        servers.cluster().ifPresent(cluster -> cluster.start(offer));
        Housekeeping housekeeping = new Housekeeping(parts.deps().clock().now());
        loop.run(
                () -> {
                    long startNanos = System.nanoTime();
                    Moment next = reconciler.pass();
                    servers.passTook(Duration.ofNanos(System.nanoTime() - startNanos));
                    Moment now = parts.deps().clock().now();
                    if (reconciler.hasStopped()) {
                        endOnceReported();
                    }
                    housekeeping.afterPass(now);
                    return Moment.earlier(next, service.afterPass(now));
                },
                this::failed);
        reconciler.saveAll();
        if (reconciler.queries().views(key -> true, false).isEmpty()) {
            parts.source().close();
            reconciler.services().release();
            parts.deps().subtree().release();
            options.stateDir().runtimeDir().remove();
            if (options.role() == AgentOptions.Role.FOREGROUND) {
                parts.configFile().lastGood().clear();
            }
        }
        if (endsForGood) {
            parts.policies().releaseAll();
        }
    }

    /** The last statuses are read from the loop, so it has to outlast their writing. */
    private void endOnceReported() {
        if (servers.cluster().isEmpty()) {
            loop.stop();
        } else if (!ending) {
            ending = true;
            servers.cluster().get().flush(() -> loop.execute(loop::stop));
        }
    }

    private void failed(Throwable failure) {
        EventLog events = parts.deps().events();
        events.failure(events.node(), "", failure);
        reconciler.resyncSoon();
    }

    /** Every pod as it is now, with what it has used unless that cannot be read, as for want of a descriptor. */
    public CompletableFuture<List<PodSummary>> measure() {
        return summaries(true).exceptionallyCompose(failure -> summaries(false));
    }

    private CompletableFuture<List<PodSummary>> summaries(boolean measured) {
        return Futures.submit(
                loop,
                () -> reconciler.queries().views(key -> true, measured).stream()
                        .map(PodSummary::of)
                        .toList());
    }

    /** Follows the pods' output and their end. Call it before {@link #run}. */
    public BatchRun batch(BatchRun.Output output) {
        return new BatchRun(parts, output);
    }

    /** Stops every pod gracefully, restores the targets of policies, then ends. Called before {@link #run}, it lets no pod start. */
    public void stopPods() {
        endsForGood = true;
        loop.execute(() -> {
            service.stopping();
            if (options.role() == AgentOptions.Role.DAEMON) {
                reconciler.drainUnfinished();
            } else {
                reconciler.drain();
            }
        });
    }

    /** Cuts the grace periods of a stop short. */
    public void killPods() {
        loop.execute(reconciler::killAll);
    }

    /** Ends and leaves the pods running, unless the machine is going down: then it stops them in order. Blocks briefly. */
    @Override
    public void leave() {
        boolean machineStops = Systemd.isShuttingDown();
        loop.execute(() -> {
            service.stopping();
            if (machineStops) {
                reconciler.shutDown();
                servers.cluster()
                        .ifPresent(link -> link.shutDown(
                                reconciler.policy().config().shutdown().isGraceful()));
            } else {
                loop.stop();
            }
        });
    }

    /** Reads the configuration again. Blocks briefly. */
    @Override
    public void reload() {
        reloader.reload();
    }

    @Override
    public void close() throws IOException {
        opened.close();
    }
}
