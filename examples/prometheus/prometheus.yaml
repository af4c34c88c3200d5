# Scrapes an agent whose configuration has `readOnlyPort: 10255`, with the labels that kubelet dashboards select by.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yaml]

scrape_configs:
  - job_name: kubelet
    static_configs:
      - {targets: ["127.0.0.1:10255"], labels: {__metrics_path__: /metrics}}
      - {targets: ["127.0.0.1:10255"], labels: {__metrics_path__: /metrics/cadvisor}}
      - {targets: ["127.0.0.1:10255"], labels: {__metrics_path__: /metrics/probes}}
      - {targets: ["127.0.0.1:10255"], labels: {__metrics_path__: /metrics/slis}}
    relabel_configs:
      - {source_labels: [__metrics_path__], target_label: metrics_path}

  # A job of its own, because some of its names are also cAdvisor's, and a sum over both would count twice.
  - job_name: kubelet-resource
    metrics_path: /metrics/resource
    static_configs:
      - targets: ["127.0.0.1:10255"]
