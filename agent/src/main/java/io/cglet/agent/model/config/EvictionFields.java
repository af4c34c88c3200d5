package io.cglet.agent.model.config;

import io.cglet.agent.model.api.Quantity;
import io.cglet.agent.model.document.Field;
import io.cglet.cgroupfs.stats.Pressure;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;

/** Reads the fields about pressure and eviction. */
final class EvictionFields {
    private static final Duration LONGEST = Duration.ofDays(365);

    private EvictionFields() {}

    static Eviction read(Field root) {
        Field own = root.get("cglet");
        Field maxGrace = root.get("evictionMaxPodGracePeriod");
        long graceSeconds = maxGrace.integer().orElse(0);
        return new Eviction(
                rules(root),
                // As in the kubelet, a negative one leaves it to the pod.
                graceSeconds < 0 ? LONGEST : Duration.ofSeconds(graceSeconds),
                ConfigReader.durationOr(
                        root.get("evictionPressureTransitionPeriod"), LONGEST, Eviction.DEFAULTS.transition()),
                contention(own.get("contention")),
                stall(own.get("evictOnMemoryStall")),
                !root.get("localStorageCapacityIsolation").isFalse());
    }

    private static List<Eviction.Rule> rules(Field root) {
        boolean defaulted = root.get("mergeDefaultEvictionSettings").isTrue()
                || !root.get("evictionHard").isPresent();
        List<Eviction.Rule> rules = new ArrayList<>();
        for (EvictionSignal signal : EvictionSignal.values()) {
            Field hard = root.get("evictionHard", signal.toString());
            Field soft = root.get("evictionSoft", signal.toString());
            Field grace = root.get("evictionSoftGracePeriod", signal.toString());
            Field more = root.get("evictionMinimumReclaim", signal.toString());
            Threshold reclaim =
                    more.isPresent() && !more.text().matches("0+[A-Za-z]*") ? threshold(more) : Threshold.NONE;
            Threshold byDefault =
                    defaulted ? Eviction.DEFAULT_HARD.getOrDefault(signal, Threshold.NONE) : Threshold.NONE;
            rules.add(new Eviction.Rule(
                    signal,
                    hard.isPresent() ? threshold(hard) : byDefault,
                    reclaim,
                    Optional.empty(),
                    hard.isPresent()));
            if (soft.isPresent()) {
                if (!grace.isPresent()) {
                    soft.error(
                            "has no grace period", "add one under evictionSoftGracePeriod, such as " + signal + ": 1m");
                }
                Duration lasting = ConfigReader.durationOr(grace, LONGEST, Duration.ZERO);
                rules.add(new Eviction.Rule(signal, threshold(soft), reclaim, Optional.of(lasting), true));
            }
        }
        for (String section : List.of("evictionHard", "evictionSoft")) {
            root.get(section).entries().stream()
                    .filter(signal -> signal.name().startsWith("containerfs."))
                    .forEach(signal -> signal.warn("has no effect, as in the kubelet", "use nodefs"));
        }
        rules.removeIf(rule -> rule.below().equals(Threshold.NONE));
        return List.copyOf(rules);
    }

    private static Threshold threshold(Field signal) {
        String text = signal.text();
        if (text.equals("0%") || text.equals("100%")) {
            return Threshold.NONE; // both switch the signal off
        }
        if (text.matches("[0-9]{0,2}(\\.[0-9]{1,9})?(?<=[0-9])%")) {
            return new Threshold.Share(Float.parseFloat(text.substring(0, text.length() - 1)) / 100);
        }
        Quantity amount = signal.quantityOrZero();
        if (amount.signum() <= 0) {
            signal.error(
                    "\"" + text + "\" is not a threshold",
                    "write an amount such as 100Mi, a share such as 10%, or 0% for none");
        }
        return new Threshold.Amount(amount.value());
    }

    private static Map<Pressure.Resource, Integer> contention(Field thresholds) {
        Map<Pressure.Resource, Integer> percents = new EnumMap<>(Pressure.Resource.class);
        for (Pressure.Resource resource : Pressure.Resource.values()) {
            Field field = thresholds.get(resource.name().toLowerCase(Locale.ROOT));
            if (field.isPresent()) {
                percents.put(resource, ConfigReader.percent(field, 1, 99));
            }
        }
        return percents;
    }

    private static Optional<Eviction.Stall> stall(Field field) {
        if (!field.get("above").isPresent()) {
            return Optional.empty();
        }
        return Optional.of(new Eviction.Stall(
                ConfigReader.percent(field.get("above"), 1, 99),
                ConfigReader.duration(field.get("for"), Duration.ofSeconds(1), LONGEST)
                        .orElse(Duration.ofSeconds(30))));
    }
}
