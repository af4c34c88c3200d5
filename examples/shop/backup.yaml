# Copies the database into a claim of its own each minute. It finds Redis by the name of its Service.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: backups
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 256Mi}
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
          restartPolicy: OnFailure
          volumes:
            - name: backups
              persistentVolumeClaim: {claimName: backups}
          containers:
            - name: backup
              image: docker.io/library/redis:7
              command: [sh, -c, 'redis-cli -h db --rdb /backups/new.rdb && mv /backups/new.rdb /backups/dump.rdb']
              volumeMounts:
                - {name: backups, mountPath: /backups}
              resources:
                requests: {cpu: 100m}
                limits: {memory: 64Mi}
