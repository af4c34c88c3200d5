# Fills a 128 MiB buffer under a limit of 32 MiB, and is OOM-killed. With no limit it would take that much and no more.
apiVersion: v1
kind: Pod
metadata:
  name: memory-hog
spec:
  runtimeClassName: host
  restartPolicy: Never
  containers:
    - name: fill
      command: [sh, -c, "sleep 2; exec dd if=/dev/zero of=/dev/null bs=128M count=1"]
      resources:
        requests: {cpu: 50m, memory: 16Mi}
        limits: {memory: 32Mi}
