"""usage: measure.py SUBJECT PART

In a guest: measures one agent, and prints its samples as lines of JSON. Pods stamp their own times.
"""

import json
import os
import random
import select
import sys
import time
from pathlib import Path

from agent import STAMPS, Agent, Podman, api, cpu_seconds, now, shell

IDLE_PODS = 30
MOST_PODS = 110
TIMED_STARTS = 10
EMPTY_STARTS = 5
CRASHING_PODS = 3
SETTLING_SECONDS = 60
WINDOW_SECONDS = 240  # holds at least its share of every periodic job of both agents
EVICTIONS = 5
HOG_MIB = 400


def stamp(name):
    return f"read up idle </proc/uptime; echo $up >>{STAMPS}/{name}"


def wait_for(what, look):
    deadline = now() + 600
    while not (seen := look()):
        if now() > deadline:
            sys.exit(shell("journalctl -u cglet -u kubelet -n 40") + f"measure: gave up waiting for {what}")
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


def first_pod(agent, name):
    """Returns when the pod ran, after it has gone again."""
    ran = await_stamps(name, 1)[0]
    agent.remove(name)
    wait_for(f"the end of {name}", lambda: not shell("sleep 2; pgrep containerd-shim || pgrep -x sleep || true"))
    return ran


def empty_seconds(agent):
    """Each is the first pod of an agent that has just started."""
    samples = []
    for name in (f"empty-{number}" for number in range(EMPTY_STARTS)):
        agent.stop()
        agent.start()
        time.sleep(random.uniform(15, 17))
        saved = agent.save(name, f"{stamp(name)}; exec sleep 99999")
        samples.append(first_pod(agent, name) - saved)
    return samples


def boot_seconds(agent):
    samples = []
    for name in (f"boot-{number}" for number in range(EMPTY_STARTS)):
        agent.stop()
        started = agent.save(name, f"{stamp(name)}; exec sleep 99999")
        agent.start()
        samples.append(first_pod(agent, name) - started)
    return samples


def start_seconds(agent):
    samples = []
    for number in range(IDLE_PODS - TIMED_STARTS, IDLE_PODS):
        time.sleep(random.uniform(2, 4))  # so that no sample is in step with a periodic look
        saved = save_idle(agent, number)
        samples.append(await_stamps(f"idle-{number}", 1)[0] - saved)
    return samples


def lateness_seconds(agent):
    samples = []
    # One at a time, or each would wait for the runtime's work on another.
    for name in (f"crash-{number}" for number in range(CRASHING_PODS)):
        agent.save(name, f"{stamp(name)}; sleep 3; {stamp(name)}; exit 1")
        times = await_stamps(name, 2 * len(agent.back_off_seconds) + 1)
        samples += [start - end - wait for end, start, wait in zip(times[1::2], times[2::2], agent.back_off_seconds)]
        agent.remove(name)
        time.sleep(5)
    return samples


def fill_node(agent, numbers):
    for number in numbers:
        save_idle(agent, number)
        await_stamps(f"idle-{number}", 1)  # one at a time, or the runtime's calls time out


def idle_samples(agent, prefix, seconds):
    time.sleep(SETTLING_SECONDS)
    pid = agent.pid()
    samples = {"rss": [], "all_rss": [], "all_pss": []}
    start, used = now(), cpu_seconds(pid)
    for _ in range(3):
        time.sleep(seconds / 3)
        samples["rss"].append(mebibytes([pid], "Rss"))
        samples["all_rss"].append(mebibytes([pid, *agent.helpers()], "Rss"))
        samples["all_pss"].append(mebibytes([pid, *agent.helpers()], "Pss"))
    samples["cpu"] = [100 * (cpu_seconds(pid) - used) / (now() - start)]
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


def as_node(agent):
    threshold_bytes = agent.available_bytes() - HOG_MIB * 2**20 * 3 // 4
    settings = agent.config.read_text()
    agent.join(threshold_bytes)
    wait_for("the mirror pods", lambda: len(api("GET", "/api/v1/pods")["items"]) >= IDLE_PODS or time.sleep(5))
    yield idle_samples(agent, "node_", SETTLING_SECONDS)
    hogs = [f"hog-{number}" for number in range(EVICTIONS)]
    yield {"evict": [eviction_seconds(agent, name, threshold_bytes) for name in hogs]}
    for name in hogs:
        api("DELETE", f"/api/v1/namespaces/default/pods/{name}")
    time.sleep(20)
    agent.leave(settings)


def install(agent):
    STAMPS.mkdir()
    shell("echo 2 >/proc/sys/kernel/randomize_va_space")  # the guest boots without
    agent.install()
    return []


def starts(agent):
    yield {"empty": empty_seconds(agent)}
    if agent.subject != "podman":
        yield {"boot": boot_seconds(agent)}
    fill_node(agent, range(IDLE_PODS - TIMED_STARTS))
    yield {"start": start_seconds(agent)}
    yield {"late": lateness_seconds(agent)}


def idle(agent):
    yield idle_samples(agent, "", WINDOW_SECONDS)


def full(agent):
    fill_node(agent, [number for number in range(MOST_PODS) if not (STAMPS / f"idle-{number}").exists()])
    yield idle_samples(agent, "full_", WINDOW_SECONDS)


# Each goes on from where the one before has left the guest.
PARTS = {"install": install, "starts": starts, "idle": idle, "node": as_node, "full": full}

if __name__ == "__main__":
    if "cglet.guest=1" not in Path("/proc/cmdline").read_text():
        sys.exit("measure: runs only inside a node-vm guest")
    for samples in PARTS[sys.argv[2]](Podman() if sys.argv[1] == "podman" else Agent(sys.argv[1])):
        print(json.dumps(samples), flush=True)
