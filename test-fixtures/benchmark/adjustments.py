"""usage: adjustments.py LAUNCHER [startup|ceiling|lowering|cpu|io|memory|reclaim]...

Measures each adjustment beside the same pod without it, and prints the figures. Only for a guest; see ./adjustments.
"""

import glob
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

MI = 1 << 20
DISK = "/dev/nullb0"
LEAD_IN_SECONDS = 5
SERVE_SECONDS = 35
HERE = Path(__file__).resolve().parent
FOLDER = Path(tempfile.mkdtemp(dir="/var/tmp"))
HOGS = {
    "cpu": "for i in 1 2 3 4; do while :; do :; done & done; wait",
    "io": f"for i in $(seq 16); do dd if={DISK} of=/dev/null iflag=direct bs=4k & done; wait",
    "memory": f"while :; do dd if={FOLDER}/holes of=/dev/null bs=1M status=none; done",
}


def until(look, seconds=900):
    deadline = time.monotonic() + seconds
    while not (found := look()):
        if time.monotonic() > deadline:
            sys.exit((FOLDER / "output").read_text() + "adjustments.py: gave up waiting")
        time.sleep(0.2)
    return found


class Pod:
    """A host pod that runs for as long as its block."""

    count = 0

    def __init__(self, command, resources, annotations=None, **container):
        Pod.count += 1
        self.name = f"pod{Pod.count}"
        self.results = FOLDER / f"{self.name}.jsonl"
        self.results.touch()
        if isinstance(command, str):
            command = ["sh", "-c", command.replace("$", "$$")]
        else:
            command = ["python3", "-S", str(HERE / "workloads.py"), command[0], str(self.results), *map(str, command[1:])]
        self.manifest = {
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": {"name": self.name, "annotations": {"cglet/backoff": "initial=1s max=1s", **(annotations or {})}},
            "spec": {
                "runtimeClassName": "host",
                "terminationGracePeriodSeconds": 1,
                "containers": [{"name": "app", "command": command, "resources": resources, **container}],
            },
        }

    def __enter__(self):
        (FOLDER / "draft").write_text(json.dumps(self.manifest))
        (FOLDER / "draft").rename(FOLDER / "pods" / f"{self.name}.json")
        until(lambda: self.events("Started"))
        return self

    def __exit__(self, *failure):
        (FOLDER / "pods" / f"{self.name}.json").unlink()
        until(lambda: self.events("Removed"))

    def events(self, reason):
        lines = [line.split() for line in (FOLDER / "output").read_text().splitlines()]
        return [" ".join(words[3:]) for words in lines if words[2:3] == [reason] and words[1].split("/")[0] == self.name]

    def notes(self, key, count=1):
        def found():
            notes = [note for note in map(json.loads, self.results.read_text().splitlines()) if key in note]
            return len(notes) >= count and notes[:count]

        return until(found)


def startup():
    times = {}
    for annotations in ({}, {"cglet/startup-cpu": "1"}):
        probe = {"tcpSocket": {"port": 7000}, "periodSeconds": 1}
        with Pod(["slow_start", 7000], {"limits": {"cpu": "100m"}}, annotations, readinessProbe=probe) as pod:
            times[bool(annotations)] = pod.notes("took", 3 if annotations else 2)
    slowest, plain = max(run["took"] for run in times[True]), min(run["took"] for run in times[False])
    back = max(run["back"] for run in times[True])
    print(f"startup-cpu: the slowest of 3 starts took {slowest:.1f} s, against {plain:.1f} s: {slowest / plain:.2f}x; the limit was back within {back:.2f} s")


def ceiling():
    limit, asked = {"limits": {"memory": "64Mi"}}, {"cglet/memory-ceiling": "256Mi"}
    for annotations in ({}, asked):
        with Pod(["grow", 192], limit, annotations) as pod:
            pod.notes("began", 21)
            runs = pod.results.read_text().split('{"began": true}\n')[1:21]
        lived = [json.loads(run)["lived"] for run in runs if run]
        print(f"memory-ceiling {'with' if annotations else 'without'}: {len(lived)} of 20 lived" + (f", in at most {max(lived):.1f} s" if lived else ""))
    with Pod(["grow", 9999], limit, asked) as pod:
        print("memory-ceiling, a leak:", until(lambda: pod.events("OOMKilled"))[0])
    with Pod(["read_through", FOLDER / "holes", 1], limit, asked) as pod:
        print(f"memory-ceiling, page cache: the limit is {pod.notes('limit')[0]['limit'] // MI}Mi after {len(pod.events('Adjusted'))} adjustments")


def lowering():
    with Pod(["peak", 100], {"limits": {"memory": "64Mi"}}, {"cglet/memory-ceiling": "256Mi"}) as pod:
        run = pod.notes("back")[0]
    print(f"memory-ceiling, after a peak: the limit came down from {run['raised'] // MI}Mi to 64Mi in {run['back']:.0f} s")


def cgroup_of_hog():
    return Path(until(lambda: glob.glob("/sys/fs/cgroup/cglet_*/*/pods/burstable/pod*"))[0])


def progress(cgroup, kind):
    counters = (cgroup / ("io.stat" if kind == "io" else "cpu.stat")).read_text().replace("=", " ").split()
    return sum(int(counters[i + 1]) for i, word in enumerate(counters) if word in ("rios", "usage_usec"))


def is_free(cgroup):
    return [(cgroup / name).read_text().split()[:1] for name in ("cpu.max", "memory.high", "io.max")] == [["max"], ["max"], []]


def p99_millis(server):
    Path(f"{server.results}.go").touch()
    latencies = sorted(latency for at, latency in server.notes("latencies")[0]["latencies"] if at > LEAD_IN_SECONDS)
    return 1000 * latencies[len(latencies) * 99 // 100]


def protect(kind):
    def server(annotations):
        return Pod(["serve", kind, DISK, SERVE_SECONDS], {"limits": {"cpu": "250m", "memory": "192Mi"}}, annotations)

    with server({}) as pod:
        pod.notes("warm")
        alone = p99_millis(pod)
    figures = []
    for annotations in ({}, {"cglet/protect": "cpu,io,memory"}):
        with server(annotations) as pod:
            pod.notes("warm")
            with Pod(HOGS[kind], {"requests": {"cpu": "750m"}}) as hog:
                cgroup = cgroup_of_hog()
                before = progress(cgroup, kind)
                figures += [p99_millis(pod), progress(cgroup, kind) - before]
                idle = time.monotonic()
                until(lambda: is_free(cgroup))
                free_after = time.monotonic() - idle
                changes = len(hog.events("Adjusted"))
    plain, full_rate, protected, held_rate = figures
    print(
        f"protect {kind}: p99 {alone:.1f} ms alone, {plain:.1f} beside the hog, {protected:.1f} protected: {protected / alone:.2f}x;"
        f" the hog kept {held_rate / full_rate:.0%} of its rate in {changes} changes, and was free {free_after:.1f} s after the pod fell idle"
    )


def reclaim():
    runs = []
    for seconds, annotations in ((30, {}), (150, {"cglet/reclaim": "true"})):
        with Pod(["half_cold", DISK, seconds], {"limits": {"memory": "384Mi"}}, annotations) as pod:
            runs += pod.notes("after")
    plain, run = runs
    print(f"reclaim: {run['before'] // MI}Mi became {run['after'] // MI}Mi, {1 - run['after'] / run['before']:.0%} less, for {1 - run['rate'] / plain['rate']:.1%} of the throughput")


def main(launcher, *names):
    if "cglet.guest=1" not in Path("/proc/cmdline").read_text():
        sys.exit("adjustments.py: runs only inside a node-vm guest")
    # One request at a time, in 1 ms each.
    subprocess.run(["modprobe", "null_blk", "irqmode=2", "completion_nsec=1000000", "hw_queue_depth=1", "max_sectors=2048"], check=True)
    Path("/sys/block/nullb0/queue/scheduler").write_text("mq-deadline")
    (FOLDER / "pods").mkdir()
    with open(FOLDER / "holes", "wb") as holes:
        holes.truncate(1024 * MI)
    reserved = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") - 600 * MI
    (FOLDER / "config.yaml").write_text(f"systemReserved: {{memory: '{reserved}'}}\n")
    command = [launcher, "run", FOLDER / "pods", "--config", FOLDER / "config.yaml", "--state-dir", FOLDER / "state"]
    with open(FOLDER / "output", "w", encoding="utf-8") as output, subprocess.Popen(command, stdout=output, stderr=output) as agent:
        try:
            for name in names or ("startup", "ceiling", "lowering", *HOGS, "reclaim"):
                protect(name) if name in HOGS else {"startup": startup, "ceiling": ceiling, "lowering": lowering, "reclaim": reclaim}[name]()
                sys.stdout.flush()
        finally:
            agent.terminate()


main(*sys.argv[1:])
