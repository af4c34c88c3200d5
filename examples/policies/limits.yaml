# Limits for what cglet did not start. See what they would do with: cglet plan examples/policies -o wide
apiVersion: cglet/v1
kind: ResourcePolicy
metadata:
  name: database
  annotations: {cglet/pids: "200"}
spec:
  target: {unit: postgresql*.service}
  resources:
    requests: {cpu: 500m, memory: 1Gi}
    limits: {cpu: 2, memory: 2Gi}
---
apiVersion: cglet/v1
kind: ResourcePolicy
metadata:
  name: ci
  annotations: {cglet/pids: "1000", cglet/cpu-burst: 50%}
spec:
  target: {container: "ci-*"}
  resources:
    limits: {cpu: 1, memory: 1Gi}
---
apiVersion: cglet/v1
kind: ResourcePolicy
metadata:
  name: web
  annotations: {cglet/pids: "100"}
spec:
  target:
    pods: {namespace: shop, matchLabels: {app: web}}
