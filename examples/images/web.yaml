# A web server from an image, on port 8080 of the machine. Edit the page while it runs.
apiVersion: v1
kind: ConfigMap
metadata: {name: page}
data: {index.html: "Hello from cglet\n"}
---
apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  shareProcessNamespace: true # as process 1, httpd would ignore SIGTERM
  securityContext: {runAsUser: 65534, seccompProfile: {type: RuntimeDefault}}
  volumes: [{name: page, configMap: {name: page}}]
  containers:
    - name: httpd
      image: busybox:1.36
      command: [httpd, -f, -v, -p, "8080", -h, /www]
      ports: [{containerPort: 8080, hostPort: 8080, hostIP: 127.0.0.1}]
      volumeMounts: [{name: page, mountPath: /www}]
      readinessProbe: {httpGet: {port: 8080}, initialDelaySeconds: 3}
      resources: {requests: {cpu: 50m}, limits: {cpu: 1, memory: 32Mi}}
