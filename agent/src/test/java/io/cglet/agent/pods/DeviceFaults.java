package io.cglet.agent.pods;

import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.agent.runtime.Launch;
import java.util.Collections;
import java.util.List;
import java.util.Random;

/** A history's device plugin, which dies, hangs, fails and loses devices. No device may ever be with two containers. */
final class DeviceFaults {
    static final String RESOURCE = "example.com/gpu";
    private static final String[] DEVICES = {"a@0", "b@0", "c@0", "d", "e", "f"};

    private final TestNode node;
    private final Random random;
    private final List<String> story;
    private final FakeDevicePlugin plugin;

    DeviceFaults(TestNode node, Random random, List<String> story) {
        this.node = node;
        this.random = random;
        this.story = story;
        plugin = new FakeDevicePlugin(node, RESOURCE, DEVICES);
        plugin.prefers = random.nextBoolean();
        plugin.wantsPreStart = random.nextBoolean();
        plugin.list();
        node.settle();
    }

    void disturb() {
        int choice = random.nextInt(16);
        switch (choice) {
            case 0 -> plugin.die();
            case 1 -> plugin.hangs = true;
            case 2 -> plugin.fails = true;
            case 3, 4 -> {
                plugin.unhealthy.add(DEVICES[random.nextInt(DEVICES.length)].substring(0, 1));
                plugin.list();
            }
            case 5, 6, 7, 8, 9, 10 -> heal();
            default -> {}
        }
        story.add("  plugin fault " + choice);
    }

    void heal() {
        plugin.fails = false;
        plugin.unhealthy.clear();
        plugin.goOn();
        plugin.list();
    }

    void checkStart(Launch launch) {
        List<String> own = FakeDevicePlugin.devicesOf(launch);
        assertThat(own).as("the devices of %s", launch.id()).hasSize((int)
                launch.spec().resources().limit(RESOURCE).value());
        assertThat(node.runtime.alive())
                .as("others that have %s of %s", own, launch.id())
                .allMatch(run -> Collections.disjoint(own, FakeDevicePlugin.devicesOf(run.launch)));
    }
}
