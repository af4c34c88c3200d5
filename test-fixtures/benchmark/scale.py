#!/usr/bin/env python3
"""What a daemon costs among 110 and 1,100 host pods, on the simulated kernel. Needs `mvn package`, and no root."""

import resource
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

CGLET = Path(__file__).resolve().parents[2] / "cli/target/cglet/bin/cglet"
EDITS = 300
WINDOW_SECONDS = 60  # the period of the daemon's sweep, so that each window holds one
POD = """apiVersion: v1
kind: Pod
metadata: {name: pod-%d}
spec:
  runtimeClassName: host
  terminationGracePeriodSeconds: 1
  containers: [{name: app, command: [sleep, "9999"], resources: {requests: {cpu: %dm}}}]
"""


def cpu_seconds(pid):
    return time.clock_gettime(~pid << 3 | 2)  # what clock_getcpuclockid(3) gives; /proc counts only in ticks


def timed(command):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    output = subprocess.run(command, capture_output=True, text=True).stdout
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return output, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def empty_jvm(folder):
    (folder / "Empty.java").write_text("class Empty { public static void main(String[] args) {} }")
    subprocess.run(["javac", folder / "Empty.java"], check=True)
    return ["java", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData", "-cp", folder, "Empty"]


def status(pid, field):
    return next(int(line.split()[1]) for line in Path(f"/proc/{pid}/status").open() if line.startswith(field))


def measure(count, folder):
    def cglet(*words):
        return [CGLET, *words, "--state-dir", folder / "state"]

    def get_pods():
        """With the CPU time of the command, and the daemon's for it."""
        before = cpu_seconds(daemon.pid)
        listed, seconds = timed(cglet("get", "pods"))
        return listed.count("Running"), seconds, cpu_seconds(daemon.pid) - before

    def cpu_while(act, seconds=WINDOW_SECONDS):
        before, start = cpu_seconds(daemon.pid), time.monotonic()
        for turn in range(EDITS):
            act(turn)
            time.sleep(max(0, start + (turn + 1) * seconds / EDITS - time.monotonic()))
        return cpu_seconds(daemon.pid) - before

    def save(number, millicores):
        draft = pods / ".draft"
        draft.write_text(POD % (number, millicores))
        draft.rename(pods / f"{number}.yaml")

    def edit(turn):
        save(count // 2, 10 + turn)

    pods = folder / "pods"
    pods.mkdir()
    (folder / "config.yaml").write_text(f"maxPods: {count}\n")
    for number in range(count):
        save(number, 1)
    daemon = subprocess.Popen(cglet("daemon", pods, "--simulate", "--config", folder / "config.yaml"),
                              stdout=subprocess.DEVNULL)
    try:
        while get_pods()[0] < count:
            if daemon.poll() is not None:
                raise SystemExit("scale: the daemon has ended")
            time.sleep(2)
        cpu_while(edit, 15)  # compiles the code for it
        edits = cpu_while(edit)
        idle = cpu_while(lambda turn: None)
        empty = empty_jvm(folder)
        own, daemons, floor = map(median, zip(*((*get_pods()[1:], timed(empty)[1]) for _ in range(21))))
        print(f"| {count} | {1000 * (edits - idle) / EDITS:.1f} ms | {status(daemon.pid, 'VmRSS') / 1024:.0f} MiB"
              f" | {status(daemon.pid, 'Threads')} | {1000 * own:.0f} ms, {own / floor:.1f}x an empty JVM"
              f" | {1000 * daemons:.0f} ms |", flush=True)
    finally:
        daemon.terminate()
        daemon.wait()
        # In a session of its own, so that a second Ctrl-C leaves no pod behind.
        subprocess.run(cglet("daemon", "--stop-pods", "--simulate"), stdout=subprocess.DEVNULL, check=True,
                       start_new_session=True)


print("| Pods | Daemon's CPU for one resize | RSS | Threads | CPU of `get pods` | The daemon's for that |\n|---|---|---|---|---|---|")
for size in (110, 1100):
    with tempfile.TemporaryDirectory() as scratch:
        measure(size, Path(scratch))
