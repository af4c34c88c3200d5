# Two replicas of nginx behind port 30080 of the machine. Change the version annotation, and they are replaced one by one.
apiVersion: v1
kind: Service
metadata:
  name: web
spec:
  type: NodePort
  selector: {app: web}
  ports:
    - {port: 80, targetPort: http, nodePort: 30080}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: web
data:
  nginx.conf: |
    daemon off;
    pid /tmp/nginx.pid;
    error_log stderr;
    events {}
    http {
      access_log off;
      client_body_temp_path /tmp;
      proxy_temp_path /tmp;
      fastcgi_temp_path /tmp;
      uwsgi_temp_path /tmp;
      scgi_temp_path /tmp;
      server {
        listen 8080;
        return 200 "Hello from $hostname\n";
      }
    }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 2
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
      annotations: {version: one}
    spec:
      securityContext: {runAsUser: 1000}
      volumes:
        - {name: config, configMap: {name: web}}
        - {name: tmp, emptyDir: {}}
      containers:
        - name: nginx
          image: docker.io/library/nginx:1.27
          command: [nginx, -e, stderr, -c, /config/nginx.conf]
          ports:
            - {name: http, containerPort: 8080}
          volumeMounts:
            - {name: config, mountPath: /config}
            - {name: tmp, mountPath: /tmp}
          readinessProbe:
            httpGet: {port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests: {cpu: 100m}
            limits: {memory: 64Mi}
