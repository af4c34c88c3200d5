package io.cglet.agent.app;

import io.cglet.agent.base.Failures;
import io.cglet.agent.base.Refusal;
import io.cglet.agent.model.config.ConfigReader;
import io.cglet.agent.model.config.NodeConfig;
import io.cglet.agent.model.document.Documents;
import io.cglet.agent.model.document.Problem;
import io.cglet.agent.model.document.Truncation;
import io.cglet.agent.policy.resources.NodeResources;
import io.cglet.agent.report.events.EventLog;
import io.cglet.agent.source.file.LastGood;
import io.cglet.cgroupfs.linux.Inode;
import io.cglet.cgroupfs.machine.Topology;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;

/** The configuration file, of which a bad edit changes nothing. */
record ConfigFile(Optional<Path> path, LastGood lastGood, EventLog events) {
    /** A relative name keeps the copy apart from those of manifests. */
    private static Path copyName(Path file) {
        return Path.of("config" + file.toAbsolutePath().normalize());
    }

    /** The file as it is now, or a refusal that lists what is wrong with it. */
    NodeConfig read(NodeResources capacity) throws Refusal {
        if (path.isEmpty()) {
            return NodeConfig.DEFAULTS;
        }
        String name = path.get().toString();
        byte[] content;
        Optional<Inode> inode;
        try {
            content = Documents.load(path.get());
            inode = Optional.of(Inode.of(path.get()));
        } catch (IOException e) {
            throw Refusal.ofBadInput(Documents.unreadable(name, e).toString());
        }
        ConfigReader.Result result = ConfigReader.read(name, content);
        NodeConfig config = result.config().orElseThrow(() -> Refusal.ofBadInput(Problem.errors(result.problems())));
        requireWhole(path.get(), content, inode);
        Optional<String> overReserved = withCpus(capacity, config).overReservation(config);
        if (overReserved.isPresent()) {
            throw Refusal.ofBadInput(name + ": " + overReserved.get());
        }
        result.problems().forEach(warning -> events.warning(events.node(), "ConfigWarning", warning.toString()));
        lastGood.keep(new LastGood.Copy(copyName(path.get()).toString(), content, inode, Optional.empty()), false);
        return config;
    }

    /** What a failed write leaves is valid, and would put every field that it lacks back to its default. */
    private void requireWhole(Path file, byte[] content, Optional<Inode> inode) throws Refusal {
        Optional<LastGood.Copy> copy = lastGood.find(copyName(file));
        Optional<byte[]> before = copy.map(LastGood.Copy::content);
        if (isBlank(content)) {
            if (before.map(it -> !isBlank(it)).orElseGet(() -> lastGood.isDamaged(copyName(file)))) {
                throw Refusal.ofBadInput(file + ": the file holds no configuration; for the defaults, write {} in it");
            }
        } else if (copy.isPresent()
                && Truncation.isLikely(before, content, copy.get().mayBeOf(inode))) {
            throw Refusal.ofBadInput(file + ": the file looks cut short; " + Truncation.FIX);
        }
    }

    private static boolean isBlank(byte[] content) {
        AtomicBoolean blank = new AtomicBoolean(true);
        Documents.read("", content, document -> blank.set(false));
        return blank.get();
    }

    private static NodeResources withCpus(NodeResources capacity, NodeConfig config) throws Refusal {
        try {
            return config.cpuManager().pins()
                    ? capacity.with(capacity.storageBytes(), capacity.hardware().withTopology(Topology.detect()))
                    : capacity;
        } catch (IOException e) {
            throw Refusal.of("cannot read the CPU topology: " + Failures.describe(e));
        }
    }

    /** Falls back on the version that an earlier agent had in force, if there was one. */
    NodeConfig readOrRecall(NodeResources capacity) throws Refusal {
        try {
            return read(capacity);
        } catch (Refusal invalid) {
            NodeConfig recalled = path.flatMap(file -> lastGood.find(copyName(file))
                            .flatMap(copy -> ConfigReader.read(file.toString(), copy.content())
                                    .config()))
                    .orElseThrow(() -> invalid);
            reportInvalid(invalid);
            return recalled;
        }
    }

    void reportInvalid(IOException invalid) {
        events.warning(
                events.node(), "InvalidConfig", invalid.getMessage() + " (the last good configuration stays in force)");
    }
}
