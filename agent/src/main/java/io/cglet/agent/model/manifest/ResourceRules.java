package io.cglet.agent.model.manifest;

import io.cglet.agent.model.api.PodSpec;
import io.cglet.agent.model.api.Quantity;
import io.cglet.agent.model.api.ResourceRequirements;
import io.cglet.agent.model.document.Field;
import io.cglet.agent.model.document.Spelling;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Requests and limits: what the API server refuses, and what it takes but nobody means. */
final class ResourceRules {
    private static final String CPU = ResourceRequirements.CPU;
    private static final String MEMORY = ResourceRequirements.MEMORY;
    private static final String HUGE_PAGES = ResourceRequirements.HUGE_PAGES;
    private static final List<String> STANDARD = List.of(CPU, MEMORY, ResourceRequirements.STORAGE);
    /** Docker's minimum; below it, container runtimes and most programs cannot start. */
    private static final long SMALLEST_USEFUL_LIMIT_BYTES = 6L << 20;

    private static final long LARGEST_LIKELY_BYTES = 64L << 40;
    private static final long MOST_LIKELY_CORES = 4096;
    /** Nobody asks for this many cores as often as they forget the m. */
    private static final long SUSPICIOUS_CORES = 100;

    private ResourceRules() {}

    static void container(Field resources) {
        Field requests = resources.get("requests");
        Field limits = resources.get("limits");
        amounts(requests);
        amounts(limits);
        for (Field request : requests.entries()) {
            againstLimit(request, limits.get(request.name()));
        }
        boolean hugePages =
                limits.entries().stream().anyMatch(limit -> limit.name().startsWith(HUGE_PAGES));
        if (hugePages
                && Stream.of(CPU, MEMORY)
                        .noneMatch(name -> requests.get(name).isPresent()
                                || limits.get(name).isPresent())) {
            resources.error("huge pages need a cpu or memory request or limit as well", "");
        }
        warnOfLikelyTypos(requests, false);
        warnOfLikelyTypos(limits, true);
    }

    static void podLevel(Field resources) {
        Rules.forbid(resources.get("claims"), "cannot be set for a whole pod", "move it to a container");
        for (String side : List.of("requests", "limits")) {
            for (Field amount : resources.get(side).entries()) {
                if (!amount.name().equals(CPU)
                        && !amount.name().equals(MEMORY)
                        && !amount.name().startsWith(HUGE_PAGES)) {
                    amount.error(
                            "cannot be set for a whole pod", Spelling.suggest(amount.name(), List.of(CPU, MEMORY)));
                }
            }
        }
        container(resources);
    }

    /** The pod's own figures against its containers', after defaulting. */
    static void consistency(Field spec, PodSpec defaulted) {
        Field resources = spec.get("resources");
        ResourceRequirements pod = defaulted.resources();
        Map<String, Quantity> totals = pod.requests().isEmpty() ? Map.of() : defaulted.containerRequests();
        pod.requests().forEach((name, request) -> {
            Quantity total = totals.getOrDefault(name, Quantity.ZERO);
            if (total.compareTo(request) > 0) {
                resources
                        .get("requests", name)
                        .error(request + " is below the " + total + " that the containers request", "raise it");
            } else if (pod.limits().containsKey(name) && request.compareTo(pod.limit(name)) > 0) {
                resources
                        .get("limits", name)
                        .error(
                                pod.limit(name) + " is below the " + request + " that the containers request",
                                "raise it");
            }
        });
        for (Field container : spec.get("containers").items()) {
            for (Field limit : container.get("resources", "limits").entries()) {
                Quantity podLimit = pod.limits().get(limit.name());
                if (podLimit != null && amount(limit).compareTo(podLimit) > 0) {
                    limit.error(
                            limit.text() + " is above the pod's limit of " + podLimit, "lower it, or raise the pod's");
                }
            }
        }
    }

    static void amounts(Field amounts) {
        for (Field field : amounts.entries()) {
            String name = field.name();
            Quantity amount = amount(field);
            if (name.startsWith(HUGE_PAGES)) {
                hugePages(field, amount);
            } else if (name.contains("/")) {
                Names.QUALIFIED.check(field, name);
            } else if (!STANDARD.contains(name)) {
                field.error(
                        "unknown resource",
                        name.equals("mem")
                                ? Spelling.didYouMean(MEMORY)
                                : Spelling.closest(name, STANDARD)
                                        .filter(meant -> !name.equals("gpu"))
                                        .map(Spelling::didYouMean)
                                        .orElse(
                                                "use cpu, memory, ephemeral-storage, hugepages-SIZE or a name such as example.com/gpu"));
            }
            if (amount.signum() < 0) {
                field.error(field.text() + " is negative", "leave it out for none");
            } else if (isExtended(name) && !amount.isWhole()) {
                field.error(field.text() + " is not a whole number, as an extended resource must be", "");
            }
        }
    }

    private static void hugePages(Field field, Quantity amount) {
        try {
            Quantity page = Quantity.parse(field.name().substring(HUGE_PAGES.length()));
            if (page.signum() <= 0 || !page.isWhole() || amount.value() % page.value() != 0) {
                field.error(field.text() + " is not a multiple of the page size", "");
            }
        } catch (IllegalArgumentException e) {
            field.error("does not name a page size", "write for example hugepages-2Mi");
        }
    }

    private static void againstLimit(Field request, Field limit) {
        boolean exact = isExtended(request.name()) || request.name().startsWith(HUGE_PAGES);
        // A key with no value is a limit of zero.
        boolean stated = limit.quantity().isPresent() || (limit.exists() && !limit.isPresent());
        int order = amount(request).compareTo(amount(limit));
        if (exact && (!stated || order != 0)) {
            request.error("this resource cannot be overcommitted", "set a limit equal to the request");
        } else if (stated && order > 0) {
            request.error(
                    "the request " + request.text() + " is above the limit " + (limit.hasText() ? limit.text() : "0"),
                    "lower the request or raise the limit");
        }
    }

    static void warnOfLikelyTypos(Field amounts, boolean limits) {
        Field cpu = amounts.get(CPU);
        long cores = amount(cpu).value();
        String cpuText = cpu.text().strip();
        if (cpuText.endsWith("M") || cpuText.endsWith("Mi")) {
            cpu.warn(cpuText + " is " + cores + " cores", Spelling.didYouMean(cpuText.replaceFirst("Mi?$", "m")));
        } else if (cores > MOST_LIKELY_CORES
                || (cores >= SUSPICIOUS_CORES && cores % 50 == 0 && !cpuText.endsWith("m"))) {
            cpu.warn(cpuText + " is " + cores + " whole cores", "millicores take the suffix m, as in 500m");
        } else if (!cpu.quantityOrZero().equals(amount(cpu))) {
            cpu.warn(cpuText + " is finer than a millicore and is rounded up to " + amount(cpu), "");
        }
        Field memory = amounts.get(MEMORY);
        long bytes = amount(memory).value();
        String text = memory.text().strip();
        // kubectl prints 1.1Gi as 1181116006400m, which is no typo.
        if (text.endsWith("m") && bytes > 0 && bytes < SMALLEST_USEFUL_LIMIT_BYTES) {
            memory.warn(
                    text + " is thousandths of a byte, " + bytes + " in all",
                    Spelling.didYouMean(text.substring(0, text.length() - 1) + "Mi"));
        } else if (bytes > 0 && bytes < SMALLEST_USEFUL_LIMIT_BYTES && (limits || bytes < 65_536)) {
            memory.warn(
                    text + " is " + bytes + " bytes, too small for most programs to start in",
                    memory.integer().isPresent() ? Spelling.didYouMean(text + "Mi") : "allow at least 6Mi");
        } else if (bytes > LARGEST_LIKELY_BYTES) {
            memory.warn(text + " is more than 64Ti, which is far more memory than a machine has", "check the suffix");
        }
        for (Field amount : amounts.entries()) {
            if (!amount.isPresent()
                    || (amount.hasText() && amount.text().chars().noneMatch(Character::isDigit))) {
                amount.warn("has no number, so it counts as 0, which means none", "");
            }
        }
    }

    private static Quantity amount(Field field) {
        return field.hasText() ? field.quantityOrZero().roundedUpToMillis() : Quantity.ZERO;
    }

    private static boolean isExtended(String name) {
        return name.contains("/") && !name.contains("kubernetes.io/");
    }
}
