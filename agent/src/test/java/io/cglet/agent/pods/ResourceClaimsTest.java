package io.cglet.agent.pods;

import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.agent.app.LoopAssembly;
import io.cglet.agent.base.Futures;
import io.cglet.agent.base.StateDir;
import io.cglet.agent.managers.dra.DraDriver;
import io.cglet.agent.managers.dra.DraManager;
import io.cglet.agent.managers.dra.DraRegistry;
import io.cglet.agent.model.api.AllocatedClaim;
import io.cglet.agent.model.api.ClusterNode;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.pods.devices.ClaimFiles;
import io.cglet.agent.pods.devices.PodClaims;
import io.cglet.agent.policy.resources.DeviceHealth;
import io.cglet.agent.source.ResourceClaims;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Each pod uses the claim that has the first letter of its name. A container named after a request gets only that. */
class ResourceClaimsTest {
    private static final String DRIVER = "gpu.example.com";

    @TempDir
    Path folder;

    private final class World implements DraDriver, ResourceClaims {
        final TestNode node = new TestNode();
        final Set<String> prepared = new TreeSet<>();
        final List<String> wiped = new ArrayList<>();
        final ClaimFiles files;
        List<String> pods = List.of();
        boolean fails;
        DraRegistry registry;

        World(Path state) {
            files = new ClaimFiles(new StateDir(state), warning -> {
                throw new AssertionError(warning);
            });
            node.devices.more = (deps, store) -> {
                registry = new DraRegistry(deps);
                registry.join(this);
                return new LoopAssembly.Added(
                        List.of(new DraManager(deps, store, registry, files, node.background::add)), List.of(registry));
            };
            node.runtime.beforeStart =
                    launch -> assertThat(prepared).contains(claimOf(launch.id().pod()));
            node.restartAgent();
        }

        private static String claimOf(NamespacedName pod) {
            return pod.name().substring(0, 1);
        }

        void register() {
            registry.add(DRIVER, this);
            registry.setConnected(DRIVER, this, true);
        }

        void offer(List<String> names) {
            pods = List.copyOf(names);
            BoundPods.offer(
                    node,
                    ClusterNode.NONE,
                    names.stream().map(name -> BoundPods.pod(name, """
                    restartPolicy: OnFailure, resourceClaims: [{name: gpu, resourceClaimName: any}],
                    containers: [{name: app, command: [x]}, {name: small, command: [x]}, {name: none, command: [x]}]""")).toList());
        }

        void want(String... names) {
            offer(List.of(names));
            node.settle();
        }

        @Override
        public CompletableFuture<List<PodClaims.Device>> prepare(AllocatedClaim claim) {
            return Futures.submit(node.background::add, () -> {
                assertThat(files.load())
                        .as("the record that is there before the driver is asked")
                        .anyMatch(it -> it.has(claim.uid()));
                prepared.add(claim.uid());
                if (fails) {
                    throw new IOException("the card is on fire");
                }
                return Stream.of("large", "small")
                        .map(it -> new PodClaims.Device(
                                claim.uid(), DRIVER, "pool", it, List.of(it), List.of("cdi=" + it)))
                        .toList();
            });
        }

        @Override
        public CompletableFuture<Void> unprepare(AllocatedClaim claim) {
            return Futures.submit(node.background::add, () -> {
                assertThat(node.runtime.alive())
                        .as("users of %s", claim.uid())
                        .noneMatch(run -> claimOf(run.id().pod()).equals(claim.uid()));
                if (fails) {
                    throw new IOException("the card is on fire");
                }
                prepared.remove(claim.uid());
                return null;
            });
        }

        @Override
        public CompletableFuture<List<AllocatedClaim>> of(Pod pod) {
            String name = claimOf(pod.key());
            return Futures.submit(
                    node.background::add,
                    () -> List.of(new AllocatedClaim(
                            name,
                            TestNode.key(name),
                            List.of(DRIVER),
                            List.of(
                                    new AllocatedClaim.Use("app", "claim:gpu", ""),
                                    new AllocatedClaim.Use("small", "claim:gpu/small", "small")))));
        }

        @Override
        public CompletableFuture<Set<String>> publishers() {
            return CompletableFuture.completedFuture(Set.of(DRIVER, "gone.example.com"));
        }

        @Override
        public CompletableFuture<Void> deleteSlices(String driver) {
            wiped.add(driver);
            return CompletableFuture.completedFuture(null);
        }
    }

    @Test
    void aSharedClaimIsPreparedBeforeItsFirstPodAndUnpreparedAfterItsLast() throws IOException {
        World world = new World(folder);
        TestNode node = world.node;
        world.want("a1", "a2");
        assertThat(node.status("a1", "/containerStatuses/0/state/waiting/message"))
                .endsWith("DRA driver gpu.example.com is not registered");
        assertThat(world.files.load()).isEmpty();

        world.register();
        node.settle();
        assertThat(Stream.of("app", "small", "none")
                        .map(it -> node.run("a1/" + it).launch.edits().cdiDevices()))
                .containsExactly(List.of("cdi=large", "cdi=small"), List.of("cdi=small"), List.of());

        node.restartAgent();
        world.want("a2");
        node.exit("a2/app", 1);
        assertThat(node.run("a2/app").launch.edits().cdiDevices())
                .as("with no driver")
                .hasSize(2);
        assertThat(node.podNames()).containsExactly("a2");
        assertThat(world.prepared).containsExactly("a");

        world.register();
        world.want();
        assertThat(world.prepared).isEmpty();
        assertThat(world.files.load()).isEmpty();
    }

    @Test
    void theClusterHearsOfAPodsEndOnlyOnceItsClaimsAreUnprepared() {
        World world = new World(folder);
        world.register();
        world.want("a");
        world.fails = true;
        world.node.runtime.running().forEach(run -> run.exit(0));
        world.node.advanceSeconds(10);
        assertThat(world.node.views().get(0).endIsDelayed()).isTrue();

        world.fails = false;
        world.node.advanceSeconds(10);
        assertThat(world.node.views().get(0).endIsDelayed()).isFalse();
        assertThat(world.prepared).isEmpty();
    }

    @Test
    void healthLastsAsLongAsTheDriverSaysAndSlicesOutlastADriverByHalfAMinute() {
        World world = new World(folder);
        TestNode node = world.node;
        String health = "/containerStatuses/1/allocatedResourcesStatus/0/resources/0/health";
        world.register();
        world.want("a");
        world.registry.report(
                DRIVER,
                List.of(new DraRegistry.Report(
                        "pool", "small", new PodClaims.Health(DeviceHealth.UNHEALTHY, "hot"), Duration.ofSeconds(20))));
        assertThat(node.status("a", health)).isEqualTo("Unhealthy");
        node.advanceSeconds(31);
        assertThat(node.status("a", health)).isEqualTo("Unknown");
        assertThat(world.wiped).containsExactly("gone.example.com");

        world.registry.remove(DRIVER, world);
        node.advanceSeconds(29);
        world.register();
        node.advanceSeconds(60);
        assertThat(world.wiped).hasSize(1);

        world.registry.setConnected(DRIVER, world, false);
        node.advanceSeconds(31);
        assertThat(world.wiped).endsWith(DRIVER);
    }

    @Test
    void whateverHappensNoClaimIsUnpreparedUnderAPodOrLeftPrepared() throws IOException {
        for (long seed = 0; seed < 60; seed++) {
            World world = new World(folder.resolve("seed-" + seed));
            try {
                play(world, new Random(new SplittableRandom(seed).nextLong()));
            } catch (AssertionError e) {
                throw new AssertionError("seed " + seed, e);
            }
        }
    }

    private static void play(World world, Random random) throws IOException {
        TestNode node = world.node;
        for (int step = 0; step < 40; step++) {
            List<String> pods = new ArrayList<>(world.pods);
            switch (random.nextInt(12)) {
                case 0, 1, 2 -> pods.add("ab".charAt(random.nextInt(2)) + "-" + step);
                case 3, 4 -> pods.removeIf(any -> random.nextBoolean());
                case 5 -> {
                    node.killAgent();
                    node.startAgent();
                }
                case 6 -> node.reboot();
                case 7 -> world.fails = !world.fails;
                default -> world.register();
            }
            world.offer(pods);
            for (int turn = random.nextInt(24); turn > 0; turn--) {
                Optional.ofNullable(node.background.poll()).ifPresent(Runnable::run);
                node.pass();
            }
            node.clock.advance(Duration.ofSeconds(random.nextInt(4)));
        }
        world.fails = false;
        world.register();
        node.advanceSeconds(70);
        assertThat(node.running()).hasSize(3 * world.pods.size());

        world.want();
        node.advanceSeconds(70);
        assertThat(world.prepared).as("claims left prepared").isEmpty();
        assertThat(world.files.load()).as("records left").isEmpty();
    }
}
