"""In a guest: sets up one agent, gives it pods, and prints its samples as JSON. Pods stamp their own times."""

import json
import os
import random
import subprocess
import sys
import time
from pathlib import Path

STAMPS = Path("/var/tmp/stamps")
IDLE_PODS = 30
TIMED_STARTS = 7
BACK_OFF_SECONDS = [0, 10, 20]
WINDOW_SECONDS = 20
SET_UP = {
    # The tests give the kubelet a larger heap, which would count against it here.
    "kubelet": "GOGC=100 test-fixtures/guest/kubelet-node start cgroupfs",
    "images": "test-fixtures/guest/kubelet-node runtime cgroupfs && dpkg -i systemd/target/*.deb",
    "host": "dpkg -i systemd/target/*.deb",
}


def shell(command):
    return subprocess.run(command, shell=True, check=True, stdout=subprocess.PIPE, text=True).stdout


def now():
    return time.clock_gettime(time.CLOCK_BOOTTIME)


def stamp(name):
    return f"read up idle </proc/uptime; echo $up >>{STAMPS}/{name}"


def await_stamps(name, count):
    deadline = now() + 600
    while now() < deadline:
        lines = (STAMPS / name).read_text().split() if (STAMPS / name).exists() else []
        if len(lines) >= count:
            return [float(line) for line in lines]
        time.sleep(0.5)
    sys.exit(f"measure: the pod {name} did not run")


class Agent:
    def __init__(self, subject):
        self.subject = subject
        shell(SET_UP[subject])
        self.folder = Path("/etc/kubernetes/manifests" if subject == "kubelet" else "/etc/cglet/pods")
        self.pid = shell(f"systemctl show {'kubelet' if subject == 'kubelet' else 'cglet'} --value -p MainPID").strip()

    def save(self, name, script):
        """Returns when the manifest was saved."""
        container = {"name": "app", "image": "localhost/busybox:lab", "command": ["sh", "-c", script],
                     "resources": {"requests": {"cpu": "10m"}, "limits": {"memory": "16Mi"}}}
        spec = {"hostNetwork": True, "terminationGracePeriodSeconds": 1, "containers": [container]}
        if self.subject == "host":
            spec["runtimeClassName"] = "host"
        else:
            spec["volumes"] = [{"name": "stamps", "hostPath": {"path": str(STAMPS)}}]
            container["volumeMounts"] = [{"name": "stamps", "mountPath": str(STAMPS)}]
        draft = self.folder.parent / "draft"
        draft.write_text(json.dumps({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": spec}))
        draft.rename(self.folder / f"{name}.json")
        return now()

    def save_idle(self, number):
        return self.save(f"idle-{number}", f"{stamp(f'idle-{number}')}; exec sleep 99999")

    def cpu_seconds(self):
        fields = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def helpers(self):
        return shell("pgrep '^containerd'; cat /sys/fs/cgroup/cglet.slice/*/shims/cgroup.procs"
                     " /sys/fs/cgroup/cglet.slice/*/keepers/cgroup.procs 2>/dev/null; true").split()


def mebibytes(pids, field):
    lines = shell("cat " + " ".join(f"/proc/{pid}/smaps_rollup" for pid in pids)).splitlines()
    return sum(int(line.split()[1]) for line in lines if line.startswith(field + ":")) / 1024


def start_seconds(agent):
    agent.save_idle(0)  # the first start also loads the code for starting
    await_stamps("idle-0", 1)
    samples = []
    for number in range(1, TIMED_STARTS + 1):
        time.sleep(random.uniform(2, 4))  # so that no sample is in step with a periodic look
        saved = agent.save_idle(number)
        samples.append(await_stamps(f"idle-{number}", 1)[0] - saved)
    return samples


def lateness_seconds(agent):
    samples = []
    names = ["crash-0", "crash-1"]
    for name in names:
        agent.save(name, f"{stamp(name)}; sleep 3; {stamp(name)}; exit 1")
        await_stamps(name, 1)
    for name in names:
        times = await_stamps(name, 2 * len(BACK_OFF_SECONDS) + 1)
        samples += [start - end - wait for end, start, wait in zip(times[1::2], times[2::2], BACK_OFF_SECONDS)]
        (agent.folder / f"{name}.json").unlink()
    return samples


def idle_samples(agent):
    for number in range(TIMED_STARTS + 1, IDLE_PODS):
        agent.save_idle(number)
        await_stamps(f"idle-{max(0, number - 3)}", 1)  # a few at a time, or the runtime's calls time out
    for number in range(IDLE_PODS):
        await_stamps(f"idle-{number}", 1)
    time.sleep(30)
    samples = {"cpu": [], "rss": [], "all_rss": [], "all_pss": []}
    for _ in range(3):
        start, used = now(), agent.cpu_seconds()
        time.sleep(WINDOW_SECONDS)
        samples["cpu"].append(100 * (agent.cpu_seconds() - used) / (now() - start))
        samples["rss"].append(mebibytes([agent.pid], "Rss"))
        samples["all_rss"].append(mebibytes([agent.pid, *agent.helpers()], "Rss"))
        samples["all_pss"].append(mebibytes([agent.pid, *agent.helpers()], "Pss"))
    return samples


if "cglet.guest=1" not in Path("/proc/cmdline").read_text():
    sys.exit("measure: runs only inside a node-vm guest")
STAMPS.mkdir()
measured = Agent(sys.argv[1])
print(json.dumps({"start": start_seconds(measured), "late": lateness_seconds(measured), **idle_samples(measured)}))
