#!/usr/bin/env python3
"""What a daemon costs among 110 and 1,100 host pods, on the simulated kernel. Needs `mvn package`, and no root."""

import os
import resource
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

CGLET = Path(__file__).resolve().parents[2] / "cli/target/cglet/bin/cglet"
EDITS = 40
POD = """---
{apiVersion: v1, kind: Pod, metadata: {name: %s, annotations: {cglet/pids: "%d"}},
 spec: {runtimeClassName: host, terminationGracePeriodSeconds: 1, containers: [{name: app, command: [sleep, "9999"]}]}}
"""


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def status(pid, field):
    return next(int(line.split()[1]) for line in Path(f"/proc/{pid}/status").open() if line.startswith(field))


def measure(count, folder):
    def cglet(*words):
        return [CGLET, *words, "--state-dir", folder / "state"]

    def get_pods():
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        listed = subprocess.run(cglet("get", "pods"), capture_output=True, text=True).stdout
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return listed.count("Running"), after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

    def cpu_while(act):
        before = cpu_seconds(daemon.pid)
        for turn in range(EDITS):
            act(turn)
            time.sleep(0.25)
        return cpu_seconds(daemon.pid) - before

    pods = folder / "pods"
    pods.mkdir()
    (folder / "config.yaml").write_text(f"maxPods: {count}\n")
    (pods / "many.yaml").write_text("".join(POD % (f"pod-{number}", 10) for number in range(1, count)))
    (pods / "one.yaml").write_text(POD % ("one", 10))
    daemon = subprocess.Popen(cglet("daemon", pods, "--simulate", "--config", folder / "config.yaml"),
                              stdout=subprocess.DEVNULL)
    try:
        while get_pods()[0] < count:
            if daemon.poll() is not None:
                raise SystemExit("scale: the daemon has ended")
            time.sleep(2)
        edits = cpu_while(lambda turn: (pods / "one.yaml").write_text(POD % ("one", 11 + turn)))
        idle = cpu_while(lambda turn: None)
        print(f"| {count} | {1000 * (edits - idle) / EDITS:.0f} ms | {status(daemon.pid, 'VmRSS') / 1024:.0f} MiB"
              f" | {status(daemon.pid, 'Threads')} | {median(get_pods()[1] for _ in range(5)):.2f} s |", flush=True)
    finally:
        daemon.terminate()
        daemon.wait()
        subprocess.run(cglet("daemon", "--stop-pods", "--simulate"), stdout=subprocess.DEVNULL, check=True)


print("| Pods | Daemon's CPU for one edit | RSS | Threads | CPU of `get pods` |\n|---|---|---|---|---|")
for size in (110, 1100):
    with tempfile.TemporaryDirectory() as scratch:
        measure(size, Path(scratch))
