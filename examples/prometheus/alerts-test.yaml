# promtool test rules alerts-test.yaml
# Each alert has a series that sets it off and one that must not.
rule_files: [alerts.yaml]

tests:
  - name: a kill alerts for ten minutes, also one before the first scrape
    interval: 1m
    input_series:
      - series: 'cglet_container_oom_kills_total{namespace="shop", pod="web", container="app"}'
        values: 0x20 1x30
      - series: 'cglet_container_oom_kills_total{namespace="shop", pod="new", container="app"}'
        values: _x21 1x30
      - series: 'cglet_container_oom_kills_total{namespace="shop", pod="calm", container="app"}'
        values: 0x50
    alert_rule_test:
      - eval_time: 25m
        alertname: CgletContainerOOMKilled
        exp_alerts:
          - exp_labels: {namespace: shop, pod: web, container: app, severity: warning}
            exp_annotations:
              summary: "A process of shop/web/app was OOM-killed"
              action: cglet explain shop/web
          - exp_labels: {namespace: shop, pod: new, container: app, severity: warning}
            exp_annotations:
              summary: "A process of shop/new/app was OOM-killed"
              action: cglet explain shop/new
      - eval_time: 40m
        alertname: CgletContainerOOMKilled
        exp_alerts: []

  - name: short runs do not end a crash loop, and one back-off is none
    interval: 1m
    input_series:
      - series: 'cglet_container_backing_off{namespace="shop", pod="web", container="app"}'
        values: 1 1 0 1 1 1 0 1 1 1 1 0 1
      - series: 'cglet_container_backing_off{namespace="shop", pod="once", container="app"}'
        values: 1 0x12
    alert_rule_test:
      - eval_time: 12m
        alertname: CgletContainerCrashLooping
        exp_alerts:
          - exp_labels: {namespace: shop, pod: web, container: app, severity: warning}
            exp_annotations:
              summary: "shop/web/app keeps failing"
              action: cglet explain shop/web

  - name: a container without a limit is not near it
    interval: 1m
    input_series:
      - series: 'container_memory_working_set_bytes{namespace="shop", pod="web", container="app"}'
        values: 95x15
      - series: 'container_spec_memory_limit_bytes{namespace="shop", pod="web", container="app"}'
        values: 100x15
      - series: 'container_memory_working_set_bytes{namespace="shop", pod="free", container="app"}'
        values: 95x15
      - series: 'container_spec_memory_limit_bytes{namespace="shop", pod="free", container="app"}'
        values: 0x15
      - series: 'container_memory_working_set_bytes{namespace="shop", pod="web"}'
        values: 95x15
      - series: 'container_spec_memory_limit_bytes{namespace="shop", pod="web"}'
        values: 100x15
    alert_rule_test:
      - eval_time: 12m
        alertname: CgletContainerNearMemoryLimit
        exp_alerts:
          - exp_labels: {namespace: shop, pod: web, container: app, severity: warning}
            exp_annotations:
              summary: "shop/web/app uses 95% of its memory limit"
              action: cglet explain shop/web

  - name: throttling is a share of the periods
    interval: 1m
    input_series:
      - series: 'container_cpu_cfs_throttled_periods_total{namespace="shop", pod="web", container="app"}'
        values: 0+300x20
      - series: 'container_cpu_cfs_periods_total{namespace="shop", pod="web", container="app"}'
        values: 0+600x20
      - series: 'container_cpu_cfs_throttled_periods_total{namespace="shop", pod="calm", container="app"}'
        values: 0+60x20
      - series: 'container_cpu_cfs_periods_total{namespace="shop", pod="calm", container="app"}'
        values: 0+600x20
    alert_rule_test:
      - eval_time: 20m
        alertname: CgletContainerThrottled
        exp_alerts:
          - exp_labels: {namespace: shop, pod: web, container: app, severity: info}
            exp_annotations:
              summary: "shop/web/app runs out of CPU quota in 50% of its periods"
              action: cglet explain shop/web

  - name: pids are limited for a whole pod
    interval: 1m
    input_series:
      - series: 'container_threads{namespace="shop", pod="web"}'
        values: 95x10
      - series: 'container_threads_max{namespace="shop", pod="web"}'
        values: 100x10
      - series: 'container_threads{namespace="shop", pod="free"}'
        values: 95x10
      - series: 'container_threads_max{namespace="shop", pod="free"}'
        values: 0x10
    alert_rule_test:
      - eval_time: 6m
        alertname: CgletPodNearPidsLimit
        exp_alerts:
          - exp_labels: {namespace: shop, pod: web, severity: warning}
            exp_annotations:
              summary: "shop/web uses 95% of its pids"
              action: cglet explain shop/web

  - name: one pod's pressure is not the node's
    interval: 1m
    input_series:
      - series: 'container_pressure_memory_stalled_seconds_total{id="/", instance="a"}'
        values: 0+12x15
      - series: 'container_pressure_memory_stalled_seconds_total{id="/pod", instance="b"}'
        values: 0+30x15
    alert_rule_test:
      - eval_time: 12m
        alertname: CgletNodeMemoryPressure
        exp_alerts:
          - exp_labels: {id: /, instance: a, severity: critical}
            exp_annotations:
              summary: "a loses 20% of its time waiting for memory"
              action: cglet top

  - name: only a target that was cglet counts as cglet
    interval: 1m
    input_series:
      - series: 'up{instance="a"}'
        values: 1 1 0x20
      - series: 'cglet_simulated{instance="a"}'
        values: 0 0 stale
      - series: 'up{instance="other"}'
        values: 0x20
    alert_rule_test:
      - eval_time: 15m
        alertname: CgletDown
        exp_alerts:
          - exp_labels: {instance: a, severity: critical}
            exp_annotations:
              summary: "cglet on a does not answer"
              action: systemctl status cglet

  - name: a stuck loop
    interval: 1m
    input_series:
      - series: 'cglet_loop_last_pass_age_seconds{instance="a"}'
        values: 1+60x5
      - series: 'cglet_loop_last_pass_age_seconds{instance="b"}'
        values: 1x5
    alert_rule_test:
      - eval_time: 3m
        alertname: CgletLoopStuck
        exp_alerts:
          - exp_labels: {instance: a, severity: critical}
            exp_annotations:
              summary: "cglet on a has stopped looking after its pods"
              action: systemctl restart cglet

  - name: late restarts
    interval: 1m
    input_series:
      - series: 'cglet_restart_lateness_seconds_sum{instance="a"}'
        values: 0+8x30
      - series: 'cglet_restart_lateness_seconds_count{instance="a"}'
        values: 0+1x30
      - series: 'cglet_restart_lateness_seconds_sum{instance="b"}'
        values: 0+8x30
      - series: 'cglet_restart_lateness_seconds_count{instance="b"}'
        values: 0+40x30
    alert_rule_test:
      - eval_time: 30m
        alertname: CgletRestartsLate
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations:
              summary: "Restarts on a come 8s late"
              action: cglet top

  - name: a single repair is no fight
    interval: 1m
    input_series:
      - series: 'cglet_drift_repairs_total{namespace="shop", pod="web"}'
        values: 0+60x5
      - series: 'cglet_drift_repairs_total{namespace="shop", pod="once"}'
        values: 0 1x4
    alert_rule_test:
      - eval_time: 5m
        alertname: CgletDriftFight
        exp_alerts:
          - exp_labels: {namespace: shop, pod: web, severity: warning}
            exp_annotations:
              summary: "Something keeps changing the cgroups of shop/web"
              action: cglet describe pod web -n shop

  - name: a refused edit
    interval: 1m
    input_series:
      - series: 'cglet_events_total{instance="a", reason="InvalidManifest"}'
        values: 0 0 1 1
      - series: 'cglet_events_total{instance="a", reason="Started"}'
        values: 0+1x3
    alert_rule_test:
      - eval_time: 3m
        alertname: CgletInputRefused
        exp_alerts:
          - exp_labels: {instance: a, reason: InvalidManifest, severity: warning}
            exp_annotations:
              summary: "An edit on a is not in force: InvalidManifest"
              action: cglet events -A

  - name: a simulation that was left running
    interval: 1m
    input_series:
      - series: 'cglet_simulated{instance="a"}'
        values: 1x70
      - series: 'cglet_simulated{instance="b"}'
        values: 0x70
    alert_rule_test:
      - eval_time: 65m
        alertname: CgletSimulated
        exp_alerts:
          - exp_labels: {instance: a, severity: info}
            exp_annotations:
              summary: "cglet on a enforces no limit"
              action: start it without --simulate
