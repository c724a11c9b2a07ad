"""Time hatelib and its peers on the same work, and write figures/benchmark.csv.

The sides take turns, so that a busy moment on the machine falls on all alike. The peers go first,
since in `factorise` one sets the loss to reach. Name tasks on the command line to measure only
those again. `growth` has no peer, and writes figures/growth.csv. `gpu` is run only if it is named.
"""

import functools
import os
import subprocess
import sys
from contextlib import chdir

import gpu
import numpy as np
import pandas as pd
import work
from sides import FIGURES, HERE, ROUNDS, TRANSFORMERS, WORK, Side, take_turns

from hatelib.files import to_csv, write_text
from hatelib.progress import notice
from hatelib.runs.device import dtype_policy, processor

RELEASE = "b3da018"
MOST_ROUNDING = 0.01
# The peers of each task, and the options that set each one up.
PEERS = {
    "tag": {"numpy loop": ()},
    "score": TRANSFORMERS,
    "finetune": TRANSFORMERS,
    "finetune_cold": {"transformers (PyTorch)": ()},
    "train_top": {
        "PyTorch": (),
        "PyTorch, folded": ("folded",),
        "PyTorch, folded and compiled": ("folded", "compiled"),
        "PyTorch, folded, bfloat16": ("folded", "bfloat16"),
    },
    "factorise": {"scikit-surprise": ()},
    "intervals": {"fairlearn": ()},
}
WHOLE_ENCODER = ("score", "finetune", "finetune_cold")
EARLIER_NAMES = {"encode": "score"}
GROWTH = {
    "dialect_demo": (3_000, 30_000),
    "culture_demo": (4_500, 45_000),
    "crehate_matrix": (3_949, 39_486),
    "large_corpus": (100_000,),
}


def has_bfloat16() -> bool:
    return dtype_policy("fastest") != "float32"


def hardware() -> str:
    return f"{processor()}, {'with' if has_bfloat16() else 'without'} bfloat16"


@functools.cache
def fastest_precision(script: str) -> str:
    """bfloat16, if the processor has it and it hardly moves this side's toxic-bert scores."""
    if not has_bfloat16():
        return "float32"
    side = Side(script, "rounding")
    moved, _ = side.measure(), side.close()
    notice(f"In {script}, bfloat16 moves a score by up to {moved:.4f}.")
    return "bfloat16" if moved <= MOST_ROUNDING else "float32"


def machine_gflops() -> float:
    """The rate of a large float32 matrix product in NumPy, at its best of ten."""
    square = np.ones((2048, 2048), "float32")
    return round(2 * 2048**3 / min(work.timed(lambda: square @ square) for _ in range(10)) / 1e9)


def gigaflop(task: str) -> float:
    """The products with weights that a task cannot do without. Padding is not counted."""
    with chdir(WORK):
        inputs = work.inputs()
    lengths, square = np.array(inputs["lengths"])[inputs["sample"]], 2 * 768**2 / 1e9
    if task in work.STEPS:
        texts = work.STEPS[task] * work.BATCH
        return 3 * 12 * square * (11 * lengths[:texts].sum() + texts)
    texts = 3 * 2 * len(inputs["train"]) + len(inputs["validation"]) + len(inputs["test"])
    return {
        "score": 12 * square * (11 * sum(inputs["scorer_lengths"]) + work.SCORED),
        "train_top": (4 + 2 / 3) * square * texts,
    }.get(task, np.nan)


def released_side() -> dict[str, tuple[Side, str]]:
    """The first release's side of `train_top`, if git has that commit."""
    archive = subprocess.run(
        ["git", "archive", RELEASE, "hatelib"], cwd=HERE.parent, capture_output=True
    )
    if archive.returncode:
        notice(f"Leaving out commit {RELEASE}, which this folder's history lacks.")
        return {}
    (folder := WORK / "released").mkdir(exist_ok=True)
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=folder, check=True)
    side = Side("released.py", "train_top", PYTHONPATH=str(folder))
    return {f"commit {RELEASE}": (side, "float32")}


def fast_mkl() -> dict[str, str]:
    """Build fast_mkl.c, and give the variable that preloads it."""
    library = WORK / "fast_mkl.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, HERE / "fast_mkl.c"], check=True)
    return {"LD_PRELOAD": str(library)}


def start(script: str, task: str, *options: str, **variables: str) -> tuple[Side, str]:
    """One side of a task, and the precision of its neural network if it has one."""
    if task == "train_top":
        precision = "bfloat16" if "bfloat16" in options else "float32"
    elif task in WHOLE_ENCODER:
        precision = fastest_precision(script)
        steps = [work.STEPS[task]] if task in work.STEPS else []
        task, options = task.removesuffix("_cold"), (precision, *steps, *options)
    else:
        precision = ""
    return Side(script, task, *options, **variables), precision


def contest(task: str) -> pd.DataFrame:
    """A row for each side and round. Round 0, where there is one, compiles and warms up.

    A cold task has a single round, whose time includes the start of its process.
    """
    tuned = fast_mkl() if any("PyTorch" in name for name in PEERS[task]) else {}
    sides = {
        name: start("peers.py", task, *options, **tuned)
        for name, options in PEERS[task].items()
        if has_bfloat16() or "bfloat16" not in options
    }
    sides |= released_side() if task == "train_top" else {}
    sides["hatelib"] = start("ours.py", task)
    processes = {name: side for name, (side, _) in sides.items()}
    rows, size, cold = [], gigaflop(task), task.endswith("_cold")
    for number in [1] if cold else range(1 if np.isnan(size) else 0, ROUNDS + 1):
        times, rate = take_turns(processes, f"{task}, round {number}"), machine_gflops()
        for system, seconds in times.items():
            starting = processes[system].seconds_to_start if cold else 0
            rows.append((task, system, number, round(seconds + starting, 3), rate))
    table = pd.DataFrame(rows, columns=["task", "system", "round", "seconds", "machine_gflops"])
    table.insert(4, "gflops", (size / table["seconds"]).round())
    return table.assign(
        peak_mb=table["system"].map({name: side.close() for name, side in processes.items()}),
        hardware=hardware(),
        precision=table["system"].map({name: each for name, (_, each) in sides.items()}),
    )


def compare(tasks: list[str]) -> None:
    subprocess.run([sys.executable, HERE / "ours.py", "prepare"], cwd=WORK, check=True)
    path = FIGURES / "benchmark_rounds.csv"
    tables = dict(list(pd.read_csv(path).groupby("task"))) if path.exists() else {}
    for task in tasks:
        tables[task] = contest(task)
        rounds = pd.concat(tables[each] for each in PEERS if each in tables)
        write_text(path, to_csv(rounds))
        by_side = rounds.query("round > 0").groupby(["task", "system"], sort=False)
        facts = dict.fromkeys(["peak_mb", "hardware", "precision"], "first")
        summary = by_side.agg({"seconds": "median", **facts})
        write_text(FIGURES / "benchmark.csv", to_csv(summary.reset_index()))


def growth() -> None:
    rows = []
    for task, sizes in GROWTH.items():
        for size in sizes:
            side = Side("growth.py", task, size)
            measured = {"seconds": round(float(side.first_line), 3), "peak_mb": side.close()}
            rows.append({"task": task, "rows": size, **measured, "hardware": hardware()})
            notice(str(rows[-1]))
    write_text(FIGURES / "growth.csv", to_csv(pd.DataFrame(rows)))


def main(tasks: list[str]) -> None:
    known, tasks = [*PEERS, "growth", "gpu"], [EARLIER_NAMES.get(each, each) for each in tasks]
    if unknown := set(tasks) - set(known):
        sys.exit(f"Unknown task {', '.join(unknown)}. Choose from {', '.join(known)}.")
    WORK.mkdir(parents=True, exist_ok=True)
    if "gpu" in tasks:
        gpu.main()
    os.environ["CUDA_VISIBLE_DEVICES"] = ""  # All else is a comparison of work on the CPU.
    if compared := [task for task in tasks if task in PEERS]:
        compare(compared)
    if "growth" in tasks:
        growth()


if __name__ == "__main__":
    main(sys.argv[1:] or [*PEERS, "growth"])
