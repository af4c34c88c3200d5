package io.cglet.agent.report.status;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.model.api.JobSpec;
import io.cglet.agent.model.api.PodAnnotations;
import io.cglet.agent.model.api.Workload;
import io.cglet.agent.policy.workload.WorkloadState;
import io.cglet.agent.report.events.ApiTime;
import io.cglet.cgroupfs.time.Moment;

/** A workload as the object of its kind, with the status that Kubernetes' controller would give it. */
public final class WorkloadJson {
    private WorkloadJson() {}

    public static ObjectNode of(WorkloadView view) {
        Workload workload = view.workload();
        WorkloadState state = view.state();
        ObjectNode json = manifest(workload);
        ObjectNode metadata = json.withObjectProperty("metadata")
                .put("uid", state.uid())
                .put("generation", state.generation())
                .put("creationTimestamp", ApiTime.format(state.createdAt()));
        metadata.withObjectProperty("annotations").put(PodAnnotations.SOURCE, state.origin());
        if (state.stopped()) {
            metadata.withObjectProperty("annotations").put(PodAnnotations.STOPPED, "true");
        }
        view.cronJob()
                .ifPresent(owner -> metadata.putArray("ownerReferences")
                        .add(reference(owner.id(), owner.uid()).put("controller", true)));
        if (workload.kind() == Workload.Kind.JOB) {
            JobSpec spec = workload.jobSpec();
            ObjectNode defaulted = json.withObjectProperty("spec")
                    .put("parallelism", spec.parallelism())
                    .put("backoffLimit", spec.backoffLimit())
                    .put("suspend", spec.suspended());
            spec.completions().ifPresent(completions -> defaulted.put("completions", completions));
        } else if (workload.kind() != Workload.Kind.CRON_JOB && workload.kind() != Workload.Kind.DAEMON_SET) {
            json.withObjectProperty("spec").put("replicas", workload.replicas());
        }
        return json.set("status", workload.kind().isBatch() ? JobStatus.of(view) : new ReplicaStatus(view).toJson());
    }

    /** As its manifest has it, with the defaults of its pod. */
    public static ObjectNode manifest(Workload workload) {
        ObjectNode json = JsonNodeFactory.instance
                .objectNode()
                .put("apiVersion", workload.kind().apiVersion())
                .put("kind", workload.kind().toString());
        if (workload.kind() == Workload.Kind.POD) {
            return json.setAll(workload.template().document());
        }
        json.putObject("metadata");
        json.setAll(workload.definition().<ObjectNode>deepCopy());
        json.withObjectProperty("metadata")
                .put("name", workload.key().name())
                .put("namespace", workload.key().namespace());
        ObjectNode template = workload.template().document().retain("metadata", "spec");
        template.withObjectProperty("metadata").retain("labels", "annotations");
        json.withObject(workload.kind() == Workload.Kind.CRON_JOB ? "/spec/jobTemplate/spec" : "/spec")
                .set("template", template);
        return json;
    }

    static ObjectNode reference(Workload.Id id, String uid) {
        return JsonNodeFactory.instance
                .objectNode()
                .put("apiVersion", id.kind().apiVersion())
                .put("kind", id.kind().toString())
                .put("name", id.key().name())
                .put("uid", uid);
    }

    static void addCondition(
            ObjectNode status, String type, String holds, String reason, String message, Moment since) {
        status.withArrayProperty("conditions")
                .addObject()
                .put("type", type)
                .put("status", holds)
                .put("reason", reason)
                .put("message", message)
                .put("lastTransitionTime", ApiTime.format(since));
    }
}
