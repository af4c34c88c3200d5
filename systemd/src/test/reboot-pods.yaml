# For check-reboot. Each container notes what happens to it.
apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  runtimeClassName: host
  terminationGracePeriodSeconds: 180
  initContainers:
  - name: init
    command: [sh, -c, 'echo init starts >>/var/tmp/cglet-reboot']
  - name: sidecar
    restartPolicy: Always
    command: [sh, -c, 'exec >>/var/tmp/cglet-reboot; trap "echo sidecar TERM; exit" TERM; echo sidecar starts; sleep inf & wait']
  containers:
  - name: app
    command: [sh, -c, 'exec >>/var/tmp/cglet-reboot; trap "echo app TERM; exit" TERM; echo app starts; sleep inf & wait']
    lifecycle: {preStop: {exec: {command: [sh, -c, 'echo app preStop >>/var/tmp/cglet-reboot']}}}
---
apiVersion: v1
kind: Pod
metadata: {name: slow}
spec:
  runtimeClassName: host
  terminationGracePeriodSeconds: 180
  containers:
  - name: app
    command: [sh, -c, 'exec >>/var/tmp/cglet-reboot; trap "echo slow TERM; exit" TERM; echo slow starts; sleep inf & wait']
    lifecycle: {preStop: {exec: {command: [sh, -c, 'sleep 50; echo slow preStop ends >>/var/tmp/cglet-reboot']}}}
---
apiVersion: v1
kind: Pod
metadata: {name: critical}
spec:
  runtimeClassName: host
  terminationGracePeriodSeconds: 180
  priorityClassName: system-node-critical
  containers:
  - name: app
    command: [sh, -c, 'exec >>/var/tmp/cglet-reboot; trap "echo critical TERM; exit" TERM; echo critical starts; sleep inf & wait']
    lifecycle: {preStop: {exec: {command: [sh, -c, 'echo critical preStop >>/var/tmp/cglet-reboot']}}}
---
apiVersion: v1
kind: Pod
metadata: {name: once}
spec:
  runtimeClassName: host
  restartPolicy: Never
  containers:
  - name: app
    command: [sh, -c, 'echo once starts >>/var/tmp/cglet-reboot']
