"""usage: workloads.py NAME RESULTS [ARGUMENT]...

The programs of the pods that adjustments.py measures. Each appends lines of JSON to the file RESULTS.
"""

import json
import mmap
import os
import random
import socket
import sys
import time

MI = 1 << 20
PAGE = 4096


def note(**fields):
    with open(sys.argv[2], "a", encoding="ascii") as results:
        print(json.dumps(fields), file=results)


def own(name):
    with open("/proc/self/cgroup", encoding="ascii") as place, open(f"/sys/fs/cgroup{place.read()[3:-1]}/{name}", encoding="ascii") as file:
        return file.read().strip()


def compute(cpu_seconds):
    until = time.thread_time() + cpu_seconds
    while time.thread_time() < until:
        pass


def slow_start(port):
    """Is ready after 2 s of CPU time, and then waits for its own limit."""
    began = time.monotonic()
    compute(2)
    took = time.monotonic() - began
    with socket.create_server(("127.0.0.1", int(port))) as server:
        server.accept()
        ready = time.monotonic()
        while own("cpu.max") != "10000 100000":
            time.sleep(0.02)
        note(took=took, back=time.monotonic() - ready)


def grow(mebibytes):
    """At 100 MiB/s by the clock, so it catches up after a delay."""
    note(began=True)
    held, began = [], time.monotonic()
    while 2 * len(held) < int(mebibytes):
        held.append(mmap.mmap(-1, 2 * MI, flags=mmap.MAP_PRIVATE | mmap.MAP_POPULATE))
        time.sleep(max(0, began + len(held) / 50 - time.monotonic()))
    note(lived=time.monotonic() - began)


def peak(mebibytes):
    """Gives it all back, and waits for its own limit."""
    limit = own("memory.max")
    grow(mebibytes)
    raised, began = int(own("memory.max")), time.monotonic()
    while own("memory.max") != limit:
        time.sleep(1)
    note(raised=raised, back=time.monotonic() - began)


def read_through(path, times):
    buffer = bytearray(MI)
    for _ in range(int(times)):
        with open(path, "rb", buffering=0) as file:
            while file.readinto(buffer):
                pass
    note(limit=int(own("memory.max")))


def serve(kind, disk, seconds):
    """Takes a request every 10 to 30 ms, so as not to keep step with a throttle.

    Its latency counts from when it was due. After the time is up it stays idle.
    """
    data = os.open(disk, os.O_RDONLY | (os.O_DIRECT if kind == "io" else 0))
    page = mmap.mmap(-1, PAGE)
    cached = 128 * MI
    if kind == "memory":
        for offset in list(range(0, cached, MI)) * 2:
            os.pread(data, MI, offset)
        os.posix_fadvise(data, 0, 0, os.POSIX_FADV_RANDOM)
    note(warm=True)
    while not os.path.exists(sys.argv[2] + ".go"):
        time.sleep(0.1)
    latencies, began = [], time.monotonic()
    due = began
    while due < began + float(seconds):
        due = max(due + random.uniform(0.01, 0.03), time.monotonic())
        time.sleep(max(0, due - time.monotonic()))
        compute(0.003 if kind == "cpu" else 0)
        for _ in range({"cpu": 0, "io": 1, "memory": 40}[kind]):
            os.preadv(data, [page], random.randrange(cached // PAGE) * PAGE)
        latencies.append((due - began, time.monotonic() - due))
    note(latencies=latencies)
    time.sleep(9999)


def half_cold(disk, seconds):
    """Reads 256 MiB twice, and from then on only the first half."""
    data = os.open(disk, os.O_RDONLY)
    buffer = bytearray(MI)
    for offset in list(range(0, 256 * MI, MI)) * 2:
        os.preadv(data, [buffer], offset)
    before, began, reads = int(own("memory.current")), time.monotonic(), 0
    small = bytearray(16 * PAGE)
    while time.monotonic() < began + float(seconds):
        os.preadv(data, [small], reads * len(small) % (128 * MI))
        reads += 1
    note(before=before, after=int(own("memory.current")), rate=reads / float(seconds))


globals()[sys.argv[1]](*sys.argv[3:])
