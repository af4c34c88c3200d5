package io.cglet.agent.policy.workload;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.model.api.JobSpec;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.PodAnnotations;
import io.cglet.agent.model.api.PodSpec;
import io.cglet.agent.model.api.Workload;
import io.cglet.agent.policy.lifecycle.DesiredPod;
import io.cglet.agent.policy.lifecycle.PodChanges;
import io.cglet.agent.policy.lifecycle.PodState;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** One revision of a workload's template, and the pods that are made from it, with what Kubernetes' controllers add. */
public final class PodTemplate {
    static final String JOB_NAME = "batch.kubernetes.io/job-name";

    private static final String JOB_INDEX = "batch.kubernetes.io/job-completion-index";
    private static final String INDEX_VARIABLE = "JOB_COMPLETION_INDEX";
    private static final String REVISION = "controller-revision-hash";

    private final Workload workload;
    private final String uid;
    private final Workload.Owner owner;
    private final String revision;

    private PodTemplate(Workload workload, String uid, Workload.Owner owner) {
        this(workload, uid, owner, Revisions.of(workload.kind(), workload.template()));
    }

    PodTemplate(Workload workload, String uid, Workload.Owner owner, String revision) {
        this.workload = workload;
        this.uid = uid;
        this.owner = owner;
        this.revision = revision;
    }

    /** The one that a controller's new pods are to have. */
    public static PodTemplate of(Workload workload, WorkloadState state) {
        Pod template = state.restartedAt()
                .map(at -> annotated(
                        workload.template(),
                        all -> all.put(
                                Revisions.RESTARTED_AT,
                                (all.path(Revisions.RESTARTED_AT).asText() + " " + at).strip())))
                .orElse(workload.template());
        return new PodTemplate(
                workload.withTemplate(template), state.uid(), workload.owner().orElseThrow());
    }

    private static Pod annotated(Pod pod, Consumer<ObjectNode> change) {
        ObjectNode document = pod.document();
        change.accept(document.withObject("/metadata/annotations"));
        return Pod.of(document);
    }

    PodTemplate asOf(Pod earlier) {
        return new PodTemplate(workload.withTemplate(earlier), uid, owner);
    }

    public Workload workload() {
        return workload;
    }

    public String revision() {
        return revision;
    }

    boolean hasMade(PodState pod) {
        return Revisions.of(workload.kind(), pod.desired().given()).equals(revision);
    }

    /** A pod of this revision with the template's resources and cglet annotations, which change in place. */
    DesiredPod updated(PodState pod) {
        DesiredPod given = pod.desired().given();
        Pod template = workload.template();
        Map<String, String> wanted = template.metadata().annotations();
        Pod next = resourcesOf(template).equals(resourcesOf(given.pod()))
                ? given.pod()
                : PodChanges.withResourcesOf(template, given.pod());
        for (String key : PodAnnotations.KEYS) {
            String value = wanted.get(key);
            if (!Objects.equals(value, next.metadata().annotations().get(key))) {
                next = annotated(next, value == null ? all -> all.remove(key) : all -> all.put(key, value));
            }
        }
        return new DesiredPod(next, given.origin(), given.owner(), Optional.of(revision));
    }

    private static List<Object> resourcesOf(Pod pod) {
        PodSpec spec = pod.spec();
        return List.of(
                spec.resources(),
                spec.overhead(),
                spec.allContainers().stream()
                        .map(it -> List.of(it.resources(), it.resizePolicy()))
                        .toList());
    }

    DesiredPod newReplica(long ordinal) {
        NamespacedName key = workload.podKey(ordinal);
        ObjectNode document = workload.podNamed(key).document();
        ObjectNode labels = document.withObject("/metadata/labels");
        if (workload.kind() == Workload.Kind.DEPLOYMENT) {
            labels.put("pod-template-hash", revision);
        } else if (workload.kind() == Workload.Kind.DAEMON_SET) {
            labels.put(REVISION, revision);
        } else if (workload.kind() == Workload.Kind.STATEFUL_SET) {
            labels.put(REVISION, workload.key().name() + "-" + revision)
                    .put("statefulset.kubernetes.io/pod-name", key.name())
                    .put("apps.kubernetes.io/pod-index", Long.toString(ordinal));
            ObjectNode spec = document.withObjectProperty("spec").put("hostname", key.name());
            workload.replicaSpec().serviceName().ifPresent(service -> spec.put("subdomain", service));
        }
        return owned(document);
    }

    DesiredPod newJobPod(JobPodName name, int failures) {
        JobSpec job = workload.jobSpec();
        String jobName = workload.key().name();
        ObjectNode document = workload.template().withName(name.of(jobName)).document();
        ObjectNode labels = document.withObject("/metadata/labels").put(JOB_NAME, jobName);
        if (!job.manualSelector()) {
            labels.put("job-name", jobName).put("controller-uid", uid).put("batch.kubernetes.io/controller-uid", uid);
        }
        if (job.indexed()) {
            String index = Integer.toString(name.index());
            labels.put(JOB_INDEX, index);
            ObjectNode annotations =
                    document.withObject("/metadata/annotations").put(JOB_INDEX, index);
            if (job.backoffLimitPerIndex().isPresent()) {
                annotations.put("batch.kubernetes.io/job-index-failure-count", Integer.toString(failures));
            }
            ObjectNode spec = document.withObjectProperty("spec").put("hostname", jobName + "-" + index);
            Stream.of("initContainers", "containers")
                    .flatMap(list -> spec.path(list).valueStream())
                    .forEach(PodTemplate::addIndexVariable);
        }
        return owned(document);
    }

    private static void addIndexVariable(JsonNode container) {
        if (container
                .path("env")
                .valueStream()
                .noneMatch(it -> it.path("name").asText().equals(INDEX_VARIABLE))) {
            container
                    .withArrayProperty("env")
                    .addObject()
                    .put("name", INDEX_VARIABLE)
                    .withObject("/valueFrom/fieldRef")
                    .put("fieldPath", "metadata.labels['" + JOB_INDEX + "']");
        }
    }

    private DesiredPod owned(ObjectNode document) {
        document.withObjectProperty("metadata")
                .putArray("ownerReferences")
                .addObject()
                .put("apiVersion", workload.kind().apiVersion())
                .put("kind", workload.kind().toString())
                .put("name", workload.key().name())
                .put("uid", uid)
                .put("controller", true);
        return new DesiredPod(Pod.of(document), workload.origin(), Optional.of(owner), Optional.of(revision));
    }
}
