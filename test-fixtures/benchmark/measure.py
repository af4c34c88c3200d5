"""In a guest: measures one agent, and prints its samples as lines of JSON. Pods stamp their own times."""

import json
import os
import random
import select
import sys
import time
from pathlib import Path

from agent import STAMPS, Agent, api, cpu_seconds, now, shell

IDLE_PODS = 30
TIMED_STARTS = 7
BACK_OFF_SECONDS = [0, 10, 20]
SETTLING_SECONDS = 60
WINDOW_SECONDS = 60  # both agents go over every pod once a minute
EVICTIONS = 5
HOG_MIB = 400


def stamp(name):
    return f"read up idle </proc/uptime; echo $up >>{STAMPS}/{name}"


def wait_for(what, look):
    deadline = now() + 600
    while not (seen := look()):
        if now() > deadline:
            sys.exit(f"measure: gave up waiting for {what}")
        time.sleep(0.5)
    return seen


def await_stamps(name, count):
    def look():
        lines = (STAMPS / name).read_text().split() if (STAMPS / name).exists() else []
        return len(lines) >= count and [float(line) for line in lines]

    return wait_for(f"the pod {name}", look)


def mebibytes(pids, field):
    lines = shell("cat " + " ".join(f"/proc/{pid}/smaps_rollup" for pid in pids)).splitlines()
    return sum(int(line.split()[1]) for line in lines if line.startswith(field + ":")) / 1024


def save_idle(agent, number):
    return agent.save(f"idle-{number}", f"{stamp(f'idle-{number}')}; exec sleep 99999")


def start_seconds(agent):
    samples = []
    for number in range(IDLE_PODS - TIMED_STARTS, IDLE_PODS):
        time.sleep(random.uniform(2, 4))  # so that no sample is in step with a periodic look
        saved = save_idle(agent, number)
        samples.append(await_stamps(f"idle-{number}", 1)[0] - saved)
    return samples


def lateness_seconds(agent):
    samples = []
    for name in ("crash-0", "crash-1"):  # one at a time, or each would wait for the runtime's work on the other
        agent.save(name, f"{stamp(name)}; sleep 3; {stamp(name)}; exit 1")
        times = await_stamps(name, 2 * len(BACK_OFF_SECONDS) + 1)
        samples += [start - end - wait for end, start, wait in zip(times[1::2], times[2::2], BACK_OFF_SECONDS)]
        (agent.folder / f"{name}.json").unlink()
    return samples


def fill_node(agent):
    for number in range(IDLE_PODS - TIMED_STARTS):
        save_idle(agent, number)
        await_stamps(f"idle-{number}", 1)  # one at a time, or the runtime's calls time out


def idle_samples(agent, prefix, windows):
    time.sleep(SETTLING_SECONDS)
    pid = agent.pid()
    samples = {"cpu": [], "rss": [], "all_rss": [], "all_pss": []}
    for _ in range(windows):
        start, used = now(), cpu_seconds(pid)
        time.sleep(WINDOW_SECONDS)
        samples["cpu"].append(100 * (cpu_seconds(pid) - used) / (now() - start))
        samples["rss"].append(mebibytes([pid], "Rss"))
        samples["all_rss"].append(mebibytes([pid, *agent.helpers()], "Rss"))
        samples["all_pss"].append(mebibytes([pid, *agent.helpers()], "Pss"))
    return {prefix + key: values for key, values in samples.items()}


def eviction_seconds(agent, name, threshold_bytes):
    """The hog grows once its pipe is opened, to past the threshold but far from the machine's end. It ends on SIGTERM."""
    os.mkfifo(STAMPS / name)
    # BusyBox would run a bare dd under the shell's command line, and it cuts its arguments at "=".
    agent.bind(name, f"trap exit TERM; /bin/dd if=/dev/zero of={STAMPS / name} bs={HOG_MIB}M count=1 & wait")
    hog = os.pidfd_open(int(wait_for(name, lambda: shell(f"sleep 2; pgrep -f '^/bin/dd .*/{name} ' || true"))))
    time.sleep(random.uniform(2, 12))
    if agent.available_bytes() < threshold_bytes:
        sys.exit("measure: memory is below the threshold before the hog has grown")
    os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(1))  # or it would see both moments late
    with open(STAMPS / name, "rb"):
        # The last look above the threshold stands for the crossing, so an error counts against the agent.
        crossed = now()
        while not select.select([hog], [], [], 0.03)[0] and agent.available_bytes() >= threshold_bytes:
            crossed = now()
        # A pidfd is readable once the process is dead and its memory is free.
        if not select.select([hog], [], [], 120)[0]:
            sys.exit("measure: the hog was not evicted")
        seconds = now() - crossed
    os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))
    wait_for("the pod's status", lambda: api("GET", f"/api/v1/namespaces/default/pods/{name}")["status"]
             .get("reason") == "Evicted")
    return seconds


def measure(agent):
    fill_node(agent)
    yield {"start": start_seconds(agent), "late": lateness_seconds(agent)}
    yield idle_samples(agent, "", 3)
    threshold_bytes = agent.available_bytes() - HOG_MIB * 2**20 * 3 // 4
    agent.join(threshold_bytes)
    wait_for("the mirror pods", lambda: len(api("GET", "/api/v1/pods")["items"]) >= IDLE_PODS or time.sleep(5))
    yield idle_samples(agent, "node_", 1)
    yield {"evict": [eviction_seconds(agent, f"hog-{number}", threshold_bytes) for number in range(EVICTIONS)]}


if __name__ == "__main__":
    if "cglet.guest=1" not in Path("/proc/cmdline").read_text():
        sys.exit("measure: runs only inside a node-vm guest")
    STAMPS.mkdir()
    for part in measure(Agent(sys.argv[1])):
        print(json.dumps(part), flush=True)
