"""`python benchmarks [NAME...]` prints the tables of docs/benchmarks.md. Each runs in a process of its own."""

import subprocess
import sys
from pathlib import Path

NAMES = (
    "real_scenes",
    "real_clips",
    "recognition",
    "cases",
    "crowds",
    "streams",
    "pace",
    "attention",
    "saccades",
    "scaling",
    "interfaces",
    "faults",
    "poses",
    "metres",
    "whereabouts",
    "narrowing",
    "ablation",
    "learning",
    "watching",
    "rooms",
    "teabox",
    "endurance",
    "demo",
    "heads",
    "latency",
    "busy",
    "retina",
    "looks",
)

if unknown := set(sys.argv[1:]) - set(NAMES):
    sys.exit(f"No benchmark is called {unknown.pop()}; choose from {', '.join(NAMES)}.")
for name in sys.argv[1:] or NAMES:
    print(f"\n## {name}", flush=True)
    if status := subprocess.call([sys.executable, Path(__file__).with_name(f"{name}.py")]):
        sys.exit(status)
