package io.cglet.agent.pods;

import io.cglet.agent.base.Failures;
import io.cglet.agent.policy.lifecycle.Instance;
import io.cglet.agent.policy.lifecycle.RuntimeIds;
import io.cglet.agent.runtime.ContainerId;
import io.cglet.agent.runtime.ImageRuntime;
import io.cglet.agent.runtime.Run;
import io.cglet.cgroupfs.CpuShares;
import java.io.IOException;
import java.util.Optional;

/** For pods from images. What a damaged or missing record held is also in the pod's state and in the runtime. */
record LostRecords(Dependencies deps, SandboxSteps sandboxes) {
    void restoreSandbox(PodEntry entry) {
        if (entry.sandbox.isEmpty() && entry.state.hasInstances()) {
            deps.runtimes()
                    .imagesFor(entry.state.pod())
                    .ifPresent(images -> deps.onLoop(
                            images.restoreSandbox(sandboxes.context(entry)),
                            found -> found.filter(it -> entry.state.hasInstances())
                                    .ifPresent(it -> sandboxes.follow(entry, it)),
                            failure -> warn(entry, "its sandbox", failure)));
        }
    }

    /** Empty for a plain process. */
    Optional<Run> restoreRun(PodEntry entry, String name, Instance instance) {
        Optional<ImageRuntime> images = deps.runtimes().imagesFor(entry.state.pod());
        Optional<RuntimeIds> ids = entry.state.container(name).latestIds();
        if (images.isEmpty() || ids.isEmpty()) {
            return Optional.empty();
        }
        try {
            return Optional.of(images.get()
                    .restoreRun(
                            sandboxes.context(entry),
                            new ContainerId(entry.state.uid(), entry.state.key(), name, instance.attempt()),
                            ids.get(),
                            instance.startedAt(),
                            entry.plan
                                    .container(name)
                                    .map(it -> it.cgroup().settings().cpuShares())
                                    .orElse(CpuShares.MIN)));
        } catch (IOException e) {
            warn(entry, "container " + name, e);
            return Optional.empty();
        }
    }

    private void warn(PodEntry entry, String what, Throwable failure) {
        deps.events()
                .warning(
                        entry.subject(),
                        "FailedSync",
                        "Cannot restore the record of " + what + ": " + Failures.describe(failure));
    }
}
