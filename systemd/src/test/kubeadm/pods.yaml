apiVersion: v1
kind: Service
metadata: {name: web}
spec:
  ipFamilyPolicy: RequireDualStack
  selector: {app: web}
  ports: [{port: 80, targetPort: 8080}]
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: backend}
value: 1000
---
apiVersion: v1
kind: Pod
metadata: {name: web, labels: {app: web}}
spec:
  priorityClassName: backend
  tolerations: [{key: dedicated, operator: Exists}]
  containers:
    - name: app
      image: localhost/busybox:lab
      command: [sh, -c, 'echo hello >/tmp/index.html; httpd -p 8080 -h /tmp; trap "exit 7" TERM; sleep inf & wait']
---
# At shutdown it has to stop before web does, so its hook must still get an answer, and its message then holds that.
apiVersion: v1
kind: Pod
metadata: {name: client}
spec:
  terminationGracePeriodSeconds: 120
  nodeSelector: {rack: r1}
  tolerations: [{key: dedicated, operator: Exists}]
  containers:
    - name: app
      image: localhost/busybox:lab
      command: [sh, -c, 'trap "exit 0" TERM; sleep inf & wait']
      lifecycle:
        preStop: {exec: {command: [sh, -c, 'sleep 5; wget -qO /dev/termination-log http://$WEB_SERVICE_HOST']}}
