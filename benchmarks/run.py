"""Time hatelib and its peers on the same work, and write figures/benchmark.csv.

Each side is a process of its own, and they take turns, so that a busy moment on the machine falls
on all alike. The peers go first, since in `factorise` one sets the loss to reach. Name tasks on
the command line to measure only those again. The task `growth` has no peer, and writes
figures/growth.csv.
"""

import os
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
import work

from hatelib.files import to_csv, write_text
from hatelib.progress import notice
from hatelib.runs.provenance import processor

HERE = Path(__file__).resolve().parent
WORK, FIGURES = HERE.parent / "build" / "bench", HERE.parent / "figures"
PEER_PYTHON = HERE.parent / "build" / "peers" / "bin" / "python"
RELEASE, ROUNDS = "b3da018", 3
TRANSFORMERS = {"transformers (PyTorch)": (), "transformers (PyTorch, compiled)": ("compiled",)}
PEERS = {
    "tag": {"numpy loop": ()},
    "encode": TRANSFORMERS,
    "finetune": TRANSFORMERS,
    "train_top": {
        "PyTorch": (),
        "PyTorch, folded": ("folded",),
        "PyTorch, folded and compiled": ("folded", "compiled"),
    },
    "factorise": {"scikit-surprise": ()},
    "intervals": {"fairlearn": ()},
}
GROWTH = {
    "dialect_demo": (3_000, 30_000),
    "culture_demo": (4_500, 45_000),
    "crehate_matrix": (3_949, 39_486),
    "large_corpus": (100_000,),
}


class Side:
    """A process that has set a task up, and times it when asked."""

    def __init__(self, python: str | Path, script: str, *task: str, **variables: str) -> None:
        # The peers' CPU and GPU builds differ, so all stay on the CPU. A forced OpenBLAS kernel
        # would slow whichever side uses NumPy more.
        kept = {name: each for name, each in os.environ.items() if not name.startswith("OPENBLAS")}
        self.name = f"{script} {' '.join(task)}"
        self.process = subprocess.Popen(
            [python, HERE / script, *task],
            cwd=WORK,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=kept | {"CUDA_VISIBLE_DEVICES": "", "TRANSFORMERS_VERBOSITY": "error"} | variables,
        )
        self.first_line = self._line()

    def _line(self) -> str:
        return self.process.stdout.readline() or sys.exit(f"{self.name} failed.")

    def seconds(self) -> float:
        print(file=self.process.stdin, flush=True)
        return round(float(self._line()), 3)

    def peak_mb(self) -> int:
        """End the process, and give the most memory that it held."""
        self.process.stdin.close()
        unit = 1 if sys.platform == "darwin" else 1024
        return round(os.wait4(self.process.pid, 0)[2].ru_maxrss * unit / 1e6)


def machine_gflops() -> float:
    """The rate of a large float32 matrix product in NumPy, at its best of ten."""
    square = np.ones((2048, 2048), "float32")
    return round(2 * 2048**3 / min(work.timed(lambda: square @ square) for _ in range(10)) / 1e9)


def gigaflop(task: str) -> float:
    """The products with weights that a task cannot do without. Padding is not counted."""
    with chdir(WORK):
        inputs = work.inputs()
    lengths, square = np.array(inputs["lengths"])[inputs["sample"]], 2 * 768**2 / 1e9
    texts = 3 * 2 * len(inputs["train"]) + len(inputs["validation"]) + len(inputs["test"])
    return {
        "encode": 12 * 12 * square * lengths.sum(),
        "finetune": 3 * 12 * square * (11 * lengths[: work.TUNED].sum() + work.TUNED),
        "train_top": (4 + 2 / 3) * square * texts,
    }.get(task, np.nan)


def released_side() -> dict[str, Side]:
    """The first release's side of `train_top`, if git has that commit."""
    archive = subprocess.run(
        ["git", "archive", RELEASE, "hatelib"], cwd=HERE.parent, capture_output=True
    )
    if archive.returncode:
        notice(f"Leaving out commit {RELEASE}, which this folder's history lacks.")
        return {}
    (folder := WORK / "released").mkdir(exist_ok=True)
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=folder, check=True)
    side = Side(sys.executable, "released.py", "train_top", PYTHONPATH=str(folder))
    return {f"commit {RELEASE}": side}


def fast_mkl() -> dict[str, str]:
    """Build fast_mkl.c, and give the variable that preloads it."""
    library = WORK / "fast_mkl.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, HERE / "fast_mkl.c"], check=True)
    return {"LD_PRELOAD": str(library)}


def contest(task: str) -> pd.DataFrame:
    """A row for each side and round. Round 0, where there is one, compiles and warms up."""
    tuned = fast_mkl() if any("PyTorch" in name for name in PEERS[task]) else {}
    sides = {
        name: Side(PEER_PYTHON, "peers.py", task, *how, **tuned)
        for name, how in PEERS[task].items()
    }
    sides |= released_side() if task == "train_top" else {}
    sides["hatelib"], rows, size = Side(sys.executable, "ours.py", task), [], gigaflop(task)
    for number in range(1 if np.isnan(size) else 0, ROUNDS + 1):
        for system, side in sides.items():
            rows.append(
                {"task": task, "system": system, "round": number, "seconds": side.seconds()}
            )
            notice(str(rows[-1]))
        rate = machine_gflops()
        rows[-len(sides) :] = [row | {"machine_gflops": rate} for row in rows[-len(sides) :]]
    table, peaks = pd.DataFrame(rows), {name: side.peak_mb() for name, side in sides.items()}
    table.insert(4, "gflops", (size / table["seconds"]).round())
    return table.assign(peak_mb=table["system"].map(peaks), hardware=processor())


def compare(tasks: list[str]) -> None:
    subprocess.run([sys.executable, HERE / "ours.py", "prepare"], cwd=WORK, check=True)
    path = FIGURES / "benchmark_rounds.csv"
    tables = dict(list(pd.read_csv(path).groupby("task"))) if path.exists() else {}
    for task in tasks:
        tables[task] = contest(task)
        rounds = pd.concat(tables[each] for each in PEERS if each in tables)
        write_text(path, to_csv(rounds))
        medians = rounds.query("round > 0").groupby(["task", "system"], sort=False)
        summary = medians.agg({"seconds": "median", "peak_mb": "first", "hardware": "first"})
        write_text(FIGURES / "benchmark.csv", to_csv(summary.reset_index()))


def growth() -> None:
    rows = []
    for task, sizes in GROWTH.items():
        for size in sizes:
            side = Side(sys.executable, "growth.py", task, str(size))
            measured = {"seconds": round(float(side.first_line), 3), "peak_mb": side.peak_mb()}
            rows.append({"task": task, "rows": size, **measured, "hardware": processor()})
            notice(str(rows[-1]))
    write_text(FIGURES / "growth.csv", to_csv(pd.DataFrame(rows)))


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
