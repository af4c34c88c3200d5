# Alerts for cglet's /metrics and /metrics/cadvisor. They hold whatever the scrape job is called.
groups:
  - name: cglet-workloads
    rules:
      - alert: CgletContainerOOMKilled
        # The second half is for a kill before the container's first scrape, which shows no increase.
        expr: |
          increase(cglet_container_oom_kills_total[10m]) > 0
          or (cglet_container_oom_kills_total > 0 unless cglet_container_oom_kills_total offset 10m)
        labels: {severity: warning}
        annotations:
          summary: "A process of {{ $labels.namespace }}/{{ $labels.pod }}/{{ $labels.container }} was OOM-killed"
          action: "cglet explain {{ $labels.namespace }}/{{ $labels.pod }}"

      - alert: CgletContainerCrashLooping
        expr: max_over_time(cglet_container_backing_off[5m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.pod }}/{{ $labels.container }} keeps failing"
          action: "cglet explain {{ $labels.namespace }}/{{ $labels.pod }}"

      - alert: CgletContainerNearMemoryLimit
        expr: container_memory_working_set_bytes{container!=""} / (container_spec_memory_limit_bytes > 0) > 0.9
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.namespace }}/{{ $labels.pod }}/{{ $labels.container }} uses
            {{ $value | humanizePercentage }} of its memory limit
          action: "cglet explain {{ $labels.namespace }}/{{ $labels.pod }}"

      - alert: CgletContainerThrottled
        expr: |
          rate(container_cpu_cfs_throttled_periods_total{container!=""}[5m])
          / rate(container_cpu_cfs_periods_total[5m]) > 0.25
        for: 15m
        labels: {severity: info}
        annotations:
          summary: >-
            {{ $labels.namespace }}/{{ $labels.pod }}/{{ $labels.container }} runs out of CPU quota in
            {{ $value | humanizePercentage }} of its periods
          action: "cglet explain {{ $labels.namespace }}/{{ $labels.pod }}"

      - alert: CgletPodNearPidsLimit
        expr: container_threads{pod!="", container=""} / (container_threads_max > 0) > 0.9
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.pod }} uses {{ $value | humanizePercentage }} of its pids"
          action: "cglet explain {{ $labels.namespace }}/{{ $labels.pod }}"

      - alert: CgletNodeMemoryPressure
        expr: rate(container_pressure_memory_stalled_seconds_total{id="/"}[5m]) > 0.1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} loses {{ $value | humanizePercentage }} of its time waiting for memory"
          action: cglet top

  - name: cglet-agent
    rules:
      - alert: CgletDown
        expr: up == 0 and last_over_time(cglet_simulated[1d]) >= 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "cglet on {{ $labels.instance }} does not answer"
          action: systemctl status cglet

      - alert: CgletLoopStuck
        expr: cglet_loop_last_pass_age_seconds > 30
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "cglet on {{ $labels.instance }} has stopped looking after its pods"
          action: systemctl restart cglet

      - alert: CgletRestartsLate
        expr: rate(cglet_restart_lateness_seconds_sum[15m]) / rate(cglet_restart_lateness_seconds_count[15m]) > 5
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Restarts on {{ $labels.instance }} come {{ $value | humanizeDuration }} late"
          action: cglet top

      - alert: CgletDriftFight
        expr: increase(cglet_drift_repairs_total[10m]) > 10
        labels: {severity: warning}
        annotations:
          summary: "Something keeps changing the cgroups of {{ $labels.namespace }}/{{ $labels.pod }}"
          action: "cglet describe pod {{ $labels.pod }} -n {{ $labels.namespace }}"

      - alert: CgletInputRefused
        expr: increase(cglet_events_total{reason=~"InvalidManifest|InvalidConfig|FailedIoLimit"}[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: "An edit on {{ $labels.instance }} is not in force: {{ $labels.reason }}"
          action: cglet events -A

      - alert: CgletSimulated
        expr: cglet_simulated == 1
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "cglet on {{ $labels.instance }} enforces no limit"
          action: start it without --simulate
