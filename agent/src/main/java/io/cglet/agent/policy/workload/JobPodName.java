package io.cglet.agent.policy.workload;

import io.cglet.agent.policy.lifecycle.PodState;

/** What a Job's pod is named after: {@code job-3} is the first attempt at index 3, and {@code job-3-1} the next. */
record JobPodName(int index, int attempt) {
    static JobPodName in(String job, PodState pod) {
        String[] numbers = pod.key().name().substring(job.length() + 1).split("-", -1);
        return new JobPodName(Integer.parseInt(numbers[0]), numbers.length > 1 ? Integer.parseInt(numbers[1]) : 0);
    }

    String of(String job) {
        return job + "-" + index + (attempt == 0 ? "" : "-" + attempt);
    }
}
