"""Time hatelib and a peer on the same work, and write figures/benchmark.csv.

Each measurement is a process of its own. The peer goes first, since in `factorise` it sets the
loss to reach. Name tasks on the command line to measure only those again. The task `growth` has
no peer, and writes figures/growth.csv.
"""

import json
import os
import platform
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd

from hatelib.files import to_csv, write_text
from hatelib.progress import notice

HERE = Path(__file__).resolve().parent
WORK, RESULTS = HERE.parent / "build" / "bench", HERE.parent / "figures" / "benchmark.csv"
PEER_PYTHON = HERE.parent / "build" / "peers" / "bin" / "python"
PEERS = {
    "tag": "numpy loop",
    "encode": "transformers (PyTorch)",
    "finetune": "transformers (PyTorch)",
    "to_accuracy": "transformers (PyTorch)",
    "factorise": "scikit-surprise",
    "intervals": "fairlearn",
}
GROWTH = {
    "dialect_demo": (3_000, 30_000),
    "culture_demo": (4_500, 45_000),
    "crehate_matrix": (3_949, 39_486),
    "large_corpus": (100_000,),
}


def hardware() -> str:
    """The processor and its number of cores."""
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.+)", info.read_text()) if info.exists() else None
    return f"{named[1] if named else platform.machine()}, {os.cpu_count()} cores"


def measure(python: str | Path, script: str, *task: str) -> dict[str, float]:
    """Run one task, which times itself and prints the seconds last, and add its peak memory."""
    # The peers' CPU and GPU builds differ, so both sides stay on the CPU. A forced OpenBLAS
    # kernel would slow whichever side uses NumPy more.
    kept = {name: value for name, value in os.environ.items() if not name.startswith("OPENBLAS")}
    process = subprocess.Popen(
        [python, HERE / script, *task],
        cwd=WORK,
        stdout=subprocess.PIPE,
        env=kept | {"CUDA_VISIBLE_DEVICES": "", "TRANSFORMERS_VERBOSITY": "error"},
    )
    printed = process.stdout.read().splitlines()
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{script} failed on {task[0]}. The tasks measured so far are in {RESULTS}.")
    unit = 1 if sys.platform == "darwin" else 1024
    return {
        "seconds": round(json.loads(printed[-1]), 3),
        "peak_mb": round(usage.ru_maxrss * unit / 1e6),
    }


def growth() -> None:
    rows = []
    for task, sizes in GROWTH.items():
        for size in sizes:
            measured = measure(sys.executable, "growth.py", task, str(size))
            rows.append({"task": task, "rows": size, **measured, "hardware": hardware()})
            notice(str(rows[-1]))
    write_text(RESULTS.with_name("growth.csv"), to_csv(pd.DataFrame(rows)))


def compare(tasks: list[str]) -> None:
    measure(sys.executable, "ours.py", "prepare")
    rows = pd.read_csv(RESULTS).to_dict("records") if RESULTS.exists() else []
    for task in tasks:
        rows = [row for row in rows if row["task"] != task]
        for system, python, script in (
            (PEERS[task], PEER_PYTHON, "peers.py"),
            ("hatelib", sys.executable, "ours.py"),
        ):
            rows.append(
                {
                    "task": task,
                    "system": system,
                    **measure(python, script, task),
                    "hardware": hardware(),
                }
            )
            notice(str(rows[-1]))
        rows.sort(key=lambda row: list(PEERS).index(row["task"]))
        write_text(RESULTS, to_csv(pd.DataFrame(rows)))


def main(tasks: list[str]) -> None:
    if unknown := set(tasks) - {*PEERS, "growth"}:
        sys.exit(f"Unknown task {', '.join(unknown)}. Choose from {', '.join(PEERS)}, growth.")
    WORK.mkdir(parents=True, exist_ok=True)
    if compared := [task for task in tasks if task in PEERS]:
        compare(compared)
    if "growth" in tasks:
        growth()


if __name__ == "__main__":
    main(sys.argv[1:] or [*PEERS, "growth"])
