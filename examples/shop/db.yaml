# Redis, with its data in a claim and the name "db". This folder needs root and containerd:
#   sudo cglet run examples/shop
#   curl localhost:30080
apiVersion: v1
kind: Service
metadata:
  name: db
spec:
  selector: {app: db}
  ports:
    - {port: 6379, targetPort: redis}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: db
spec:
  selector:
    matchLabels: {app: db}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 256Mi}
  template:
    metadata:
      labels: {app: db}
    spec:
      containers:
        - name: redis
          image: docker.io/library/redis:7
          command: [redis-server, --dir, /data, --appendonly, "yes", --protected-mode, "no"]
          ports:
            - {name: redis, containerPort: 6379}
          volumeMounts:
            - {name: data, mountPath: /data}
          readinessProbe:
            tcpSocket: {port: redis}
            periodSeconds: 5
          resources:
            requests: {cpu: 100m}
            limits: {memory: 128Mi}
