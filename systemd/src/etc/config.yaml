# cglet's configuration: a KubeletConfiguration, with the kubelet's names and defaults.
# Apply a change with "systemctl reload cglet". Manifests go in /etc/cglet/pods.
# Every field is described in /usr/share/doc/cglet/configuration.md.
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration

# What pods must leave to the rest of the machine.
#systemReserved: {cpu: 300m, memory: 256Mi}

# The most processes and threads that one pod may have.
#podPidsLimit: 1024

# Caps the time that pods get when the machine shuts down. Without it each gets its own grace period.
#shutdownGracePeriod: 60s
#shutdownGracePeriodCriticalPods: 10s

# Runs every pod's command as a plain process, whatever its image.
#cglet: {runtime: host}
