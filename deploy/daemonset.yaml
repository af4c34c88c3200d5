# cglet beside each kubelet of a cluster. Set the image, then: kubectl apply -f deploy/daemonset.yaml
# See docs/policies.md.
apiVersion: v1
kind: Namespace
metadata:
  name: cglet
  labels: {pod-security.kubernetes.io/enforce: privileged}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: cglet, namespace: cglet}
---
# It asks its own kubelet for the pods, and never the API server. Before Kubernetes 1.33 that takes nodes/proxy.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: cglet}
rules:
  - {apiGroups: [""], resources: [nodes/pods], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: cglet}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cglet}
subjects:
  - {kind: ServiceAccount, name: cglet, namespace: cglet}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: cglet-config, namespace: cglet}
data:
  config.yaml: |
    kind: KubeletConfiguration
    cglet:
      enforceAnnotations: true
      hostRoot: /host
      kubelet:
        url: https://NODE_NAME:10250
        tokenFile: /var/run/secrets/kubernetes.io/serviceaccount/token
        # If the cluster signs the kubelets' certificates, name ca.crt beside the token instead.
        caFile: /host/var/lib/kubelet/pki/kubelet.crt
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: cglet, namespace: cglet}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: cglet}
  template:
    metadata:
      labels: {app.kubernetes.io/name: cglet}
    spec:
      serviceAccountName: cglet
      priorityClassName: system-node-critical
      nodeSelector: {kubernetes.io/os: linux}
      tolerations:
        - operator: Exists
      # To see the processes of other cgroups, and to reach the kubelet by the node's name.
      hostPID: true
      hostNetwork: true
      containers:
        - name: cglet
          image: localhost/cglet:local
          command:
            - sh
            - -ec
            - |
              sed "s/NODE_NAME/$NODE_NAME/" /etc/cglet/config/config.yaml >/tmp/config.yaml
              exec cglet daemon --observe --config /tmp/config.yaml /etc/cglet/policies
          env:
            - name: NODE_NAME
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
          securityContext: {privileged: true}
          resources:
            requests: {cpu: 50m, memory: 128Mi}
            limits: {memory: 384Mi}
          volumeMounts:
            - {name: host, mountPath: /host, mountPropagation: HostToContainer}
            - {name: cgroups, mountPath: /sys/fs/cgroup}
            - {name: state, mountPath: /var/lib/cglet}
            - {name: config, mountPath: /etc/cglet/config}
            - {name: policies, mountPath: /etc/cglet/policies}
      volumes:
        - {name: host, hostPath: {path: /}}
        - {name: cgroups, hostPath: {path: /sys/fs/cgroup}}
        # On the node, since it holds the values to restore.
        - {name: state, hostPath: {path: /var/lib/cglet, type: DirectoryOrCreate}}
        - {name: config, configMap: {name: cglet-config}}
        - {name: policies, configMap: {name: cglet-policies, optional: true}}
