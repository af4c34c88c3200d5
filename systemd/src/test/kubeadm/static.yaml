apiVersion: v1
kind: Pod
metadata: {name: static, annotations: {example.com/endpoint: here}}
spec:
  hostNetwork: true
  containers:
    - name: app
      image: localhost/busybox:lab
      command: [sh, -c, 'echo "I am $NAME at $ADDRESSES"; trap "exit 0" TERM; sleep inf & wait']
      env:
        - {name: NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
        - {name: ADDRESSES, valueFrom: {fieldRef: {fieldPath: status.hostIPs}}}
