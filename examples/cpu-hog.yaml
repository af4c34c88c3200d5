# Spins as fast as it may. The kernel holds it to a fifth of a core.
apiVersion: v1
kind: Pod
metadata:
  name: cpu-hog
spec:
  runtimeClassName: host
  containers:
    - name: spin
      command: [sh, -c, "while :; do :; done"]
      resources:
        requests: {cpu: 100m, memory: 8Mi}
        limits: {cpu: 200m, memory: 16Mi}
