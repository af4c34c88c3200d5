#!/usr/bin/env python3
"""The heap of a daemon that is at every limit of a node at once, before and after a restart.

Needs `mvn package` and the JDK's jcmd, and no root. The pods are admitted and get their simulated cgroups, but wait for a
ConfigMap, so no process starts. Fails if the daemon refuses the input or dies.
"""

import json
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

CGLET = Path(__file__).resolve().parents[2] / "cli/target/cglet/bin/cglet"
PODS = 2000
MI = 1 << 20
# It gives every pod a second version, with the defaults filled in.
LIMIT_RANGE = {"limits": [{"type": "Container", "default": {"cpu": "1m"}}]}


def manifest(kind, name, **fields):
    return {"apiVersion": "v1", "kind": kind, "metadata": {"name": name}, **fields}


def pod(number, version, extra):
    def container(name):
        waits = [{"configMapRef": {"name": "absent"}}]
        return {"name": name, "command": [f"v{version}-{number}"], "envFrom": waits}

    containers = [container("a") | extra, container("b")]
    spec = {"runtimeClassName": "host", "containers": containers}
    if version > 1:
        spec["hostUsers"] = False  # refused, so that the running version is kept beside this one
    return manifest("Pod", f"p{number}", spec=spec)


def config_maps(count, size):
    return [manifest("ConfigMap", f"c{i}", data={"k": f"{i}".ljust(size, "x")}) for i in range(count)]


def many_small(version):
    """Many distinct pods of many short values, and many small ConfigMaps."""
    def extra(number):
        return {"env": [{"name": f"V{i}", "value": f"{number}-{version}".ljust(66, "x")} for i in range(32)]}

    maps = config_maps(4990, 5030)
    return [[pod(i, version, extra(i))] for i in range(PODS)] + [maps[i:i + 2] for i in range(0, len(maps), 2)]


def few_large(version):
    """Most values in a few pods, in the smallest mappings, and the largest ConfigMaps."""
    def extra(number):
        ports = [{"containerPort": 1 + i} for i in range(12_500)]
        return {"ports": ports, "args": [f"{number}-{version}".ljust(640_000, "x")]} if number < 5 else {}

    maps = config_maps(24, MI - 100)
    return [[pod(i, version, extra(i))] for i in range(PODS)] + [maps[i:i + 7] for i in range(0, len(maps), 7)]


def measure(shape, folder):
    pods, state, log = folder / "pods", folder / "state", folder / "log"
    pods.mkdir()
    (folder / "config.yaml").write_text(f"maxPods: {PODS}\n")
    (pods / "range.json").write_text(json.dumps(manifest("LimitRange", "range", spec=LIMIT_RANGE)))

    def save(name, objects):
        (pods / ".draft").write_text("\n".join(map(json.dumps, objects)))
        (pods / ".draft").rename(pods / f"{name}.json")

    def save_all(version):
        for number, objects in enumerate(shape(version)):
            save(number, objects)

    def start():
        command = [CGLET, "daemon", pods, "--simulate", "--state-dir", state, "--config", folder / "config.yaml"]
        return subprocess.Popen(command, stdout=log.open("a"), stderr=subprocess.STDOUT)

    def wait_until(condition):
        while not condition():
            if daemon.poll() is not None:
                sys.exit(f"the daemon died: {log.read_text()[-500:]}")
            time.sleep(2)

    def stored(text):
        return sum(text in file.read_text() for file in (state / "pod-state").glob("*.json"))

    def answers():
        return subprocess.run([CGLET, "get", "pods", "--state-dir", state], capture_output=True).returncode == 0

    def live_mib():
        wait_until(answers)
        histogram = subprocess.check_output(["jcmd", str(daemon.pid), "GC.class_histogram"], text=True)
        return int(re.search(r"Total +\d+ +(\d+)", histogram)[1]) // MI

    save_all(1)
    subprocess.run([CGLET, "plan", pods], stdout=subprocess.DEVNULL, check=True)
    daemon = start()
    try:
        wait_until(lambda: stored("v1-") == PODS)
        first = live_mib()
        save_all(2)
        wait_until(lambda: stored("v2-") == PODS)
        edited = live_mib()
        daemon.terminate()
        daemon.wait()
        # The largest file that may be read, which has to be read to be refused.
        save("extra", [manifest("ConfigMap", f"e{i}", data={f"k{k}": f"€{k}".ljust(14, "x") for k in range(49_000)}) for i in range(5)])
        daemon = start()
        restarted = live_mib()
        wait_until(lambda: "extra.json: the node would have" in log.read_text())
        print(f"{shape.__name__}: live heap {first} MiB, {edited} with an edit of each pod pending, {restarted} after a restart")
    finally:
        daemon.kill()
        daemon.wait()


for each in (many_small, few_large):
    with tempfile.TemporaryDirectory() as temporary:
        measure(each, Path(temporary))
