package io.cglet.agent.model.manifest;

import io.cglet.agent.model.api.PodSpec;
import io.cglet.agent.model.document.Field;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** The API server's rules for a pod's spec, beyond what the schema says. */
final class PodRules {
    private static final int MAX_HOST_NAME = 64;
    private static final int MAX_RESTART_RULES = 20;
    private static final int MAX_EXIT_CODES = 255;

    private final Field spec;
    private final boolean imageOptional;
    private final VolumeRules volumes;
    private final Map<String, Field> containerNames = new HashMap<>();

    private PodRules(Field spec, boolean allHostPods, Set<String> claimedVolumes) {
        this.spec = spec;
        this.imageOptional = allHostPods || spec.get("runtimeClassName").is(PodSpec.HOST_RUNTIME_CLASS);
        this.volumes = new VolumeRules(spec.get("volumes"), claimedVolumes);
    }

    static void check(Field spec, boolean allHostPods, Set<String> claimedVolumes) {
        if (spec.isMapping()) {
            PodRules rules = new PodRules(spec, allHostPods, claimedVolumes);
            rules.containers();
            rules.podFields();
        }
    }

    private void containers() {
        for (Field init : spec.get("initContainers").items()) {
            container(init, new HashMap<>());
            initContainer(init);
        }
        Field containers = spec.get("containers");
        if (containers.items().isEmpty()) {
            containers.error("needs at least one container", "");
        }
        Map<String, Field> hostPorts = new HashMap<>();
        for (Field container : containers.items()) {
            container(container, hostPorts);
        }
    }

    private void podFields() {
        spec.get("activeDeadlineSeconds").requireRange(1, Integer.MAX_VALUE);
        for (String name : List.of("serviceAccountName", "nodeName", "priorityClassName", "runtimeClassName")) {
            Names.DNS_SUBDOMAIN.check(spec.get(name));
        }
        Names.DNS_LABEL.check(spec.get("hostname"));
        Names.DNS_LABEL.check(spec.get("subdomain"));
        hostnameOverride(spec.get("hostnameOverride"));
        Names.DNS_SUBDOMAIN.check(spec.get("schedulingGroup", "podGroupName"));
        for (Field gate : spec.get("readinessGates").items()) {
            Names.QUALIFIED.check(gate.get("conditionType"));
        }
        Field nameservers = spec.get("dnsConfig", "nameservers");
        if (spec.get("dnsPolicy").is("None") && nameservers.items().isEmpty()) {
            nameservers.error("is required with dnsPolicy None", "");
        } else if (nameservers.items().size() > 3) {
            nameservers.error("may list at most 3 servers", "");
        }
        if (spec.get("hostPID").isTrue() && spec.get("shareProcessNamespace").isTrue()) {
            spec.get("shareProcessNamespace").error("cannot be set together with hostPID", "keep one of them");
        }
        securityContext(spec.get("securityContext"));
        ResourceRules.amounts(spec.get("overhead"));
        if (spec.get("resources").isPresent()) {
            ResourceRules.podLevel(spec.get("resources"));
        }
        SchedulingRules.check(spec);
    }

    private void hostnameOverride(Field name) {
        if (name.isPresent() && name.text().length() > MAX_HOST_NAME) {
            name.error("is " + name.text().length() + " characters long", "use at most " + MAX_HOST_NAME);
        } else if (name.isPresent()) {
            Names.DNS_SUBDOMAIN.check(name, name.text());
        }
        for (String other : List.of("setHostnameAsFQDN", "hostNetwork")) {
            if (spec.get(other).isTrue()) {
                Rules.forbid(name, "cannot be set together with " + other, "keep one of them");
            }
        }
    }

    private static void restartRules(Field container) {
        Field rules = container.get("restartPolicyRules");
        if (!rules.items().isEmpty() && !container.get("restartPolicy").hasText()) {
            container
                    .get("restartPolicy")
                    .error("is required with restartPolicyRules", "it decides when no rule matches");
        }
        if (rules.items().size() > MAX_RESTART_RULES) {
            rules.error("may list at most " + MAX_RESTART_RULES + " rules", "");
        }
        for (Field rule : rules.items()) {
            Field codes = rule.get("exitCodes", "values");
            if (codes.items().size() > MAX_EXIT_CODES) {
                codes.error("may list at most " + MAX_EXIT_CODES + " codes", "");
            }
        }
    }

    private void container(Field container, Map<String, Field> hostPorts) {
        Names.DNS_LABEL.check(container.get("name"));
        Rules.unique(container.get("name"), containerNames);
        Field image = container.get("image");
        if (!image.hasText() && !imageOptional) {
            image.error(
                    "is required",
                    "name an image, or set runtimeClassName: host to run the command as a plain process");
        } else if (!image.is(image.text().strip())) {
            image.error("has white space around it", "remove that");
        }
        ports(container.get("ports"), hostPorts);
        resizePolicy(container.get("resizePolicy"));
        securityContext(container.get("securityContext"));
        volumes.mounts(container);
        EnvRules.check(container, spec.get("volumes"));
        restartRules(container);
        ResourceRules.container(container.get("resources"));
        long grace = spec.get("terminationGracePeriodSeconds").integer().orElse(30);
        HandlerRules.check(container, grace < 0 ? 1 : grace);
    }

    private static void initContainer(Field init) {
        if (init.get("restartPolicy").is("Always")) {
            return;
        }
        for (String name : List.of("lifecycle", "startupProbe", "livenessProbe", "readinessProbe")) {
            Rules.forbid(
                    init.get(name),
                    "cannot be set on a plain init container",
                    "remove it, or make a sidecar with restartPolicy: Always");
        }
    }

    private void ports(Field ports, Map<String, Field> hostPorts) {
        Map<String, Field> names = new HashMap<>();
        for (Field port : ports.items()) {
            Names.PORT.check(port.get("name"));
            Rules.unique(port.get("name"), names);
            Field inside = port.get("containerPort");
            Field outside = port.get("hostPort");
            inside.requireRange(1, 65_535);
            outside.requireRange(0, 65_535);
            boolean published = outside.integer().orElse(0) != 0;
            boolean hostNetwork = spec.get("hostNetwork").isTrue();
            if (hostNetwork && published && !outside.is(inside.text())) {
                outside.error("must equal containerPort with hostNetwork", "");
            }
            Field taken = published ? outside : inside;
            String protocol =
                    port.get("protocol").hasText() ? port.get("protocol").text() : "TCP";
            Field first = published || hostNetwork
                    ? hostPorts.putIfAbsent(protocol + "/" + port.get("hostIP").text() + "/" + taken.text(), taken)
                    : null;
            if (first != null) {
                taken.error("the host's port " + taken.text() + " is already taken on line " + first.line(), "");
            }
        }
    }

    private void resizePolicy(Field policies) {
        Map<String, Field> resources = new HashMap<>();
        for (Field policy : policies.items()) {
            Rules.unique(policy.get("resourceName"), resources);
            if (spec.get("restartPolicy").is("Never")
                    && policy.get("restartPolicy").is("RestartContainer")) {
                policy.get("restartPolicy").error("must be NotRequired when the pod's restartPolicy is Never", "");
            }
        }
    }

    private static void securityContext(Field context) {
        if (!context.isPresent()) {
            return;
        }
        for (String name : List.of("runAsUser", "runAsGroup", "fsGroup")) {
            context.get(name).requireRange(0, Integer.MAX_VALUE);
        }
        for (Field group : context.get("supplementalGroups").items()) {
            group.requireRange(0, Integer.MAX_VALUE);
        }
        Field escalation = context.get("allowPrivilegeEscalation");
        if (escalation.isFalse() && context.get("privileged").isTrue()) {
            escalation.error("cannot be false in a privileged container", "");
        }
        if (escalation.isFalse()
                && context.get("capabilities", "add").items().stream().anyMatch(added -> added.is("CAP_SYS_ADMIN"))) {
            escalation.error("cannot be false when CAP_SYS_ADMIN is added", "");
        }
        for (String name : List.of("seccompProfile", "appArmorProfile")) {
            Field profile = context.get(name, "localhostProfile");
            if (context.get(name, "type").is("Localhost")) {
                Rules.require(profile);
            } else {
                Rules.forbid(profile, "needs the type Localhost", "");
            }
        }
        Map<String, Field> sysctls = new HashMap<>();
        for (Field sysctl : context.get("sysctls").items()) {
            Rules.unique(sysctl.get("name"), sysctls);
        }
    }
}
