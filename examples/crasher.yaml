# Fails at once. It is restarted immediately, then after 10 s, 20 s, 40 s and so on.
apiVersion: v1
kind: Pod
metadata:
  name: crasher
spec:
  runtimeClassName: host
  containers:
    - name: app
      command: [sh, -c, "echo 'cannot reach the database' >&2; exit 1"]
