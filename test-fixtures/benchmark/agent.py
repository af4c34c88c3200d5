"""In a guest: the agent under test, which is a kubelet, cglet or Podman, and the means to give it pods."""

import json
import ssl
import subprocess
import time
import urllib.request
from pathlib import Path

STAMPS = Path("/var/tmp/stamps")
CLUSTER = Path("/opt/cluster")
SET_UP = {
    # The tests give the kubelet a larger heap, which would count against it here.
    "kubelet": "GOGC=100 test-fixtures/guest/kubelet-node start cgroupfs",
    "images": "test-fixtures/guest/kubelet-node runtime cgroupfs && dpkg -i systemd/target/cglet_*.deb",
    "host": "dpkg -i systemd/target/cglet_*.deb",
}
START_KUBELET = "systemd-run -q --collect --unit kubelet /usr/local/bin/kubelet --config /etc/kubernetes/kubelet.yaml"
KUBECONFIG = f" --kubeconfig {CLUSTER}/localhost.kubeconfig"
DROP_IN = Path("/etc/systemd/system/cglet.service.d/join.conf")


def shell(command):
    return subprocess.run(["sh", "-ec", command], check=True, stdout=subprocess.PIPE, text=True).stdout


def now():
    return time.clock_gettime(time.CLOCK_BOOTTIME)


def api(method, path, body=None):
    """Asks the control plane, as its administrator."""
    token = (CLUSTER / "tokens.csv").read_text().partition(",")[0]
    request = urllib.request.Request(f"https://127.0.0.1:6443{path}", body and json.dumps(body).encode(),
                                     {"Authorization": f"Bearer {token}", "Content-Type": "application/json"},
                                     method=method)
    return json.load(urllib.request.urlopen(request, context=ssl.create_default_context(cafile=CLUSTER / "ca.crt")))


class Agent:
    back_off_seconds = [0, 10, 20]

    def __init__(self, subject):
        self.subject = subject
        self.is_kubelet = subject == "kubelet"
        self.folder = Path("/etc/kubernetes/manifests" if self.is_kubelet else "/etc/cglet/pods")
        self.unit = "kubelet" if self.is_kubelet else "cglet"
        self.config = Path("/etc/kubernetes/kubelet.yaml" if self.is_kubelet else "/etc/cglet/config.yaml")

    def install(self):
        # The name under which it joins. A kubelet that changed its name would replace its pods.
        shell("hostname localhost; " + SET_UP[self.subject])

    def stop(self):
        shell(f"systemctl stop {self.unit}")

    def start(self):
        shell(START_KUBELET if self.is_kubelet else "systemctl reset-failed; systemctl start --no-block cglet")

    def join(self, eviction_bytes):
        """Restarts it as a Node, with a hard threshold on memory."""
        self.stop()
        self.config.write_text(self.config.read_text() + f'evictionHard: {{memory.available: "{eviction_bytes}"}}\n'
                               + ("" if self.is_kubelet else "cglet: {allowHostPods: true}\n"))
        api("POST", "/apis/node.k8s.io/v1/runtimeclasses", {"metadata": {"name": "host"}, "handler": "host"})
        if self.is_kubelet:
            shell(START_KUBELET + KUBECONFIG + " --node-ip 10.0.2.15")
        else:
            DROP_IN.parent.mkdir()
            DROP_IN.write_text(f"[Service]\nExecStart=\nExecStart=/usr/bin/cglet daemon{KUBECONFIG}\n")
            shell("systemctl daemon-reload; systemctl start cglet")

    def leave(self, settings):
        """Restarts it alone, once the cluster's pods have gone."""
        self.stop()
        self.config.write_text(settings + "# end\n")  # or cglet would take it for a save that was cut short
        shell(f"rm -f {DROP_IN}; systemctl daemon-reload")
        self.start()

    def pod(self, name, script, memory_limit):
        container = {"name": "app", "image": "localhost/busybox:lab", "command": ["sh", "-c", script],
                     "resources": {"requests": {"cpu": "5m", "memory": "16Mi"}, "limits": {"memory": memory_limit}}}
        spec = {"hostNetwork": True, "terminationGracePeriodSeconds": 1, "containers": [container]}
        if self.subject == "host":
            spec["runtimeClassName"] = "host"
        else:
            spec["volumes"] = [{"name": "stamps", "hostPath": {"path": str(STAMPS)}}]
            container["volumeMounts"] = [{"name": "stamps", "mountPath": str(STAMPS)}]
        return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": spec}

    def save(self, name, script):
        """Returns when the manifest was saved."""
        draft = self.folder.parent / "draft"
        draft.write_text(json.dumps(self.pod(name, script, "16Mi")))
        saved = now()
        draft.rename(self.folder / f"{name}.json")
        return saved

    def remove(self, name):
        (self.folder / f"{name}.json").unlink()

    def bind(self, name, script):
        """Through the API server, since a kubelet never evicts a pod from a file."""
        pod = self.pod(name, script, "1Gi")
        pod["spec"].update(nodeName="localhost", automountServiceAccountToken=False, restartPolicy="Never",
                           tolerations=[{"operator": "Exists"}])
        api("POST", "/api/v1/namespaces/default/pods", pod)

    def pid(self):
        return shell(f"systemctl show {self.unit} --value -p MainPID").strip()

    def helpers(self):
        return shell("pgrep '^containerd' || true; cat /sys/fs/cgroup/cglet.slice/*/shims/cgroup.procs"
                     " /sys/fs/cgroup/cglet.slice/*/keepers/cgroup.procs 2>/dev/null || true").split()

    def available_bytes(self):
        """The signal memory.available as this agent defines it. cglet's is the kubelet's or the kernel's, whichever is less."""
        machine, cgroups = numbers("/proc/meminfo"), numbers("/sys/fs/cgroup/memory.stat")
        total = machine["MemTotal:"] * 1024
        if self.is_kubelet:
            return total - (cgroups["anon"] + cgroups["file"] - cgroups["inactive_file"])
        return min(total - cgroups["anon"] - cgroups["shmem"], machine["MemAvailable:"] * 1024)


class Podman(Agent):
    """`podman kube play`, which has no agent and no back-off."""

    back_off_seconds = [0, 0, 0]

    def __init__(self):
        self.subject = "podman"
        self.folder = Path("/var/tmp")

    def install(self):
        shell("podman load -qi /opt/images/busybox.tar")

    def stop(self):
        pass

    def start(self):
        pass

    def save(self, name, script):
        file = self.folder / f"{name}.json"
        file.write_text(json.dumps(self.pod(name, script, "16Mi")))
        saved = now()
        shell(f"podman kube play {file}")
        return saved

    def remove(self, name):
        shell(f"podman pod rm -f -t 0 {name}")


def numbers(file):
    return {words[0]: int(words[1]) for words in map(str.split, Path(file).read_text().splitlines())}


def cpu_seconds(pid):
    """From the clock that clock_getcpuclockid(3) would name, since /proc counts in steps of 10 ms."""
    return time.clock_gettime(~int(pid) << 3 | 2)
