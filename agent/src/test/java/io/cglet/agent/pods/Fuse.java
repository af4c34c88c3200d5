package io.cglet.agent.pods;

import io.cglet.cgroupfs.Cgroups;
import io.cglet.cgroupfs.watch.Watch;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Kills one agent after a chosen number of its dealings with the outside. A dead one can do nothing more. */
final class Fuse {
    /** An error, so that none of the agent's handlers catches it. */
    static final class Blown extends Error {
        private static final long serialVersionUID = 1;
    }

    private final List<Watch> watches = new ArrayList<>();
    private long callsLeft = Long.MAX_VALUE;

    /** What the calls of a method throw, by its name. */
    final Map<String, Exception> failing = new HashMap<>();

    /** The names of the methods that were called and did not fail. */
    final Set<String> called = new HashSet<>();

    void blowAfter(int calls) {
        callsLeft = calls;
    }

    void disarm() {
        callsLeft = Long.MAX_VALUE;
    }

    void count() {
        if (callsLeft-- <= 0) {
            throw new Blown();
        }
    }

    /** As the kernel does for a process that has died. */
    void closeWatches() {
        watches.forEach(Watch::close);
    }

    <T> T guard(Class<T> type, T target) {
        return type.cast(Proxy.newProxyInstance(
                type.getClassLoader(), new Class<?>[] {type}, (proxy, method, arguments) -> {
                    count();
                    if (failing.containsKey(method.getName())) {
                        throw failing.get(method.getName());
                    }
                    called.add(method.getName());
                    try {
                        Object result = method.invoke(target, arguments);
                        if (result instanceof Watch watch) {
                            watches.add(watch);
                        }
                        return result instanceof Cgroups cgroups ? guard(Cgroups.class, cgroups) : result;
                    } catch (InvocationTargetException e) {
                        throw e.getCause();
                    }
                }));
    }
}
