# A small application of host pods: a writer with a claim, and a CronJob that backs its data up each minute.
#   cglet run examples/application
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: notes
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 10Mi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: writer
spec:
  replicas: 2
  selector:
    matchLabels: {app: writer}
  template:
    metadata:
      labels: {app: writer}
    spec:
      runtimeClassName: host
      volumes:
        - name: notes
          persistentVolumeClaim: {claimName: notes}
      containers:
        - name: writer
          command: [sh, -c, 'trap exit TERM; while echo "$HOSTNAME $VERSION" >>/notes/log; do sleep 5 & wait; done']
          env:
            - {name: VERSION, value: one}
          volumeMounts:
            - {name: notes, mountPath: /notes}
          readinessProbe:
            exec: {command: [test, -s, /notes/log]}
            periodSeconds: 2
          resources:
            limits: {cpu: 100m, memory: 32Mi}
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: backup
spec:
  schedule: "* * * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      template:
        spec:
          runtimeClassName: host
          restartPolicy: Never
          volumes:
            - name: notes
              persistentVolumeClaim: {claimName: notes}
          containers:
            - name: backup
              command: [sh, -c, 'cp /notes/log /notes/backup && wc -l /notes/backup']
              volumeMounts:
                - {name: notes, mountPath: /notes}
              resources:
                limits: {cpu: 100m, memory: 32Mi}
