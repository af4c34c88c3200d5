package io.cglet.agent.app;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.cglet.agent.base.Failures;
import io.cglet.agent.base.Refusal;
import io.cglet.agent.model.config.ConfigReader;
import io.cglet.agent.model.config.ConfigSources;
import io.cglet.agent.model.config.NodeConfig;
import io.cglet.agent.model.document.Documents;
import io.cglet.agent.model.document.Overlays;
import io.cglet.agent.model.document.Problem;
import io.cglet.agent.model.document.Truncation;
import io.cglet.agent.policy.resources.NodeResources;
import io.cglet.agent.report.events.EventLog;
import io.cglet.agent.source.file.LastGood;
import io.cglet.cgroupfs.linux.Inode;
import io.cglet.cgroupfs.machine.Topology;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The configuration's files, of which a bad edit changes nothing. */
record ConfigFile(ConfigSources sources, LastGood lastGood, EventLog events) {

    /** A relative name keeps the copy apart from those of manifests. */
    private static Path copyName(Path file) {
        return Path.of("config" + file.toAbsolutePath().normalize());
    }

    /** The files as they are now, or a refusal that lists what is wrong with them. */
    NodeConfig read(NodeResources capacity) throws Refusal {
        List<Overlays.Source> files = sources.loadFiles();
        ConfigReader.Result result = sources.read(files);
        NodeConfig config = result.config().orElseThrow(() -> Refusal.ofBadInput(Problem.errors(result.problems())));
        List<LastGood.Copy> copies = new ArrayList<>();
        for (Overlays.Source file : files) {
            copies.add(wholeCopy(Path.of(file.name()), file.content()));
        }
        Optional<String> overReserved = withCpus(capacity, config).overReservation(config);
        if (overReserved.isPresent()) {
            throw Refusal.ofBadInput(sources.name() + ": " + overReserved.get());
        }
        result.problems().forEach(warning -> events.warning(events.node(), "ConfigWarning", warning.toString()));
        copies.forEach(copy -> lastGood.keep(copy, false));
        sources.dropIns()
                .ifPresent(folder -> keepDropIns(
                        folder,
                        files.stream()
                                .skip(sources.file().isPresent() ? 1 : 0)
                                .map(it -> Path.of(it.name()))
                                .toList()));
        return config;
    }

    /** The folder's own copy lists the drop-ins that were in force, in their order. */
    private void keepDropIns(Path folder, List<Path> dropIns) {
        List<Path> before = recallDropIns(folder);
        String names = dropIns.stream().map(it -> folder.relativize(it) + "\0").collect(Collectors.joining());
        lastGood.keep(
                new LastGood.Copy(
                        copyName(folder).toString(), names.getBytes(UTF_8), Optional.empty(), Optional.empty()),
                false);
        before.stream().filter(it -> !dropIns.contains(it)).forEach(gone -> lastGood.drop(copyName(gone)));
    }

    private List<Path> recallDropIns(Path folder) {
        return lastGood.find(copyName(folder)).stream()
                .flatMap(copy -> Stream.of(new String(copy.content(), UTF_8).split("\0", -1)))
                .filter(name -> !name.isEmpty())
                .map(folder::resolve)
                .toList();
    }

    /** What a failed write leaves is valid, and would put every field that it lacks back to its default. */
    private LastGood.Copy wholeCopy(Path file, byte[] content) throws Refusal {
        Optional<Inode> inode;
        try {
            inode = Optional.of(Inode.of(file));
        } catch (IOException e) {
            throw Refusal.ofBadInput(Documents.unreadable(file.toString(), e).toString());
        }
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
        return new LastGood.Copy(copyName(file).toString(), content, inode, Optional.empty());
    }

    private static boolean isBlank(byte[] content) {
        AtomicBoolean blank = new AtomicBoolean(true);
        Documents.read("", content, document -> blank.set(false));
        return blank.get();
    }

    private static NodeResources withCpus(NodeResources capacity, NodeConfig config) throws Refusal {
        try {
            return config.needsTopology()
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
            NodeConfig recalled = recall().orElseThrow(() -> invalid);
            reportInvalid(invalid);
            return recalled;
        }
    }

    private Optional<NodeConfig> recall() {
        List<Path> paths = Stream.concat(
                        sources.file().stream(),
                        sources.dropIns().stream().flatMap(folder -> recallDropIns(folder).stream()))
                .toList();
        List<Overlays.Source> files = paths.stream()
                .flatMap(
                        path -> lastGood
                                .find(copyName(path))
                                .map(copy -> new Overlays.Source(path.toString(), copy.content(), true))
                                .stream())
                .toList();
        boolean wasInForce = sources.dropIns()
                .map(folder -> lastGood.find(copyName(folder)).isPresent())
                .orElse(!files.isEmpty());
        return wasInForce && files.size() == paths.size() ? sources.read(files).config() : Optional.empty();
    }

    void reportInvalid(IOException invalid) {
        events.warning(
                events.node(), "InvalidConfig", invalid.getMessage() + " (the last good configuration stays in force)");
    }
}
