# A well-behaved Guaranteed pod: an init container, then a line of log every few seconds.
apiVersion: v1
kind: Pod
metadata:
  name: steady
  annotations:
    cglet/pids: "16"
spec:
  runtimeClassName: host
  initContainers:
    - name: setup
      command: [echo, ready]
      resources: &small
        limits: {cpu: 250m, memory: 32Mi}
  containers:
    - name: app
      env:
        - {name: GREETING, value: hello}
      command: [sh, -c, 'while :; do echo "$1"; sleep 5; done', greet, "$(GREETING) from a cgroup"]
      resources: *small
