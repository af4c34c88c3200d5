# Two pods that need 96 MiB for a moment, under a limit of 32 MiB. Only the annotation differs.
apiVersion: v1
kind: Pod
metadata:
  name: plain
spec:
  runtimeClassName: host
  restartPolicy: Never
  containers:
    - name: peak
      command: [sh, -c, "sleep 2; head -c 96M /dev/zero | tail | wc -c"]
      resources:
        limits: {memory: 32Mi}
---
apiVersion: v1
kind: Pod
metadata:
  name: with-ceiling
  annotations:
    cglet/memory-ceiling: 256Mi
spec:
  runtimeClassName: host
  restartPolicy: Never
  containers:
    - name: peak
      command: [sh, -c, "sleep 2; head -c 96M /dev/zero | tail | wc -c"]
      resources:
        limits: {memory: 32Mi}
