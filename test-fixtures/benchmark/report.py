"""Prints the samples in a folder as a table: each median, its range, and its ratio to the kubelet's median."""

import json
import sys
from collections import ChainMap
from pathlib import Path
from statistics import median

MEASURES = {
    "empty": "Manifest saved to process running, on an empty node, s",
    "start": "The same among 30 pods, s",
    "boot": "Agent's start to its first pod running, s",
    "late": "Restart later than its back-off, s",
    "evict": "Memory threshold crossed to victim dead, s",
    "rss": "Agent's RSS, 30 idle pods, MiB",
    "all_rss": "With runtime and shims, RSS, MiB",
    "all_pss": "The same with shared pages counted once (PSS)",
    "cpu": "Agent's idle CPU, 30 pods, % of a core",
    "full_cpu": "The same with 110 pods",
    "full_rss": "Agent's RSS, 110 idle pods, MiB",
    "node_rss": "Agent's RSS as a Node, MiB",
    "node_cpu": "Its CPU then, 300 MiB from eviction, % of a core",
}
SUBJECTS = {"kubelet": "Kubelet", "images": "cglet, images", "host": "cglet, host pods", "podman": "podman kube play"}

files = {subject: Path(sys.argv[1], subject + ".jsonl") for subject in SUBJECTS}
results = {subject: ChainMap(*map(json.loads, reversed(file.read_text().splitlines())))
           for subject, file in files.items() if file.exists()}


def cell(subject, measure):
    samples = results[subject].get(measure)
    if not samples:
        return ""
    text = f"{median(samples):.3g}" + (f" ({min(samples):.3g} to {max(samples):.3g})" if len(samples) > 1 else "")
    if subject != "kubelet" and measure in results.get("kubelet", {}):
        text += f", **{median(samples) / median(results['kubelet'][measure]):.2f}x**"
    return text


print("| Measure | " + " | ".join(SUBJECTS[subject] for subject in results) + " |")
print("|---" * (len(results) + 1) + "|")
for key, title in MEASURES.items():
    print(f"| {title} | " + " | ".join(cell(subject, key) for subject in results) + " |")
