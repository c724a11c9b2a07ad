"""The processes that a benchmark times. Each side of a comparison is one."""

import os
import subprocess
import sys
import time
from pathlib import Path

from hatelib.progress import notice

HERE = Path(__file__).resolve().parent
WORK, FIGURES = HERE.parent / "build" / "bench", HERE.parent / "figures"
PEERS_FOLDER = Path(os.environ.get("HATELIB_PEERS") or HERE.parent / "build" / "peers")
ROUNDS = 3
# The peers that run a whole encoder, and the options that set each one up.
TRANSFORMERS = {"transformers (PyTorch)": (), "transformers (PyTorch, compiled)": ("compiled",)}


class Side:
    """A process that sets up a task of one of this folder's scripts, and does it when asked.

    The peers' script runs in their own environment. `variables` are added to the process's.
    """

    precision = ""  # That of its neural network, if it has one.

    def __init__(self, script: str, *task: object, folder: Path = WORK, **variables: str) -> None:
        python = PEERS_FOLDER / "bin" / "python" if script == "peers.py" else sys.executable
        # A forced OpenBLAS kernel would slow whichever side uses NumPy more.
        kept = {name: each for name, each in os.environ.items() if not name.startswith("OPENBLAS")}
        self.name, began = " ".join(map(str, (script, *task))), time.perf_counter()
        self.process = subprocess.Popen(
            [python, HERE / script, *map(str, task)],
            cwd=folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=kept | {"TRANSFORMERS_VERBOSITY": "error"} | variables,
        )
        self.first_line = self._line()
        self.seconds_to_start = time.perf_counter() - began

    def _line(self) -> str:
        return self.process.stdout.readline() or sys.exit(f"{self.name} failed.")

    def measure(self) -> float:
        """Have the task done once, and give its answer. For most tasks that is their seconds."""
        print(file=self.process.stdin, flush=True)
        return float(self._line())

    def close(self) -> int:
        """End the process, and give the most memory that it held, in MB."""
        self.process.stdin.close()
        unit = 1 if sys.platform == "darwin" else 1024
        return round(os.wait4(self.process.pid, 0)[2].ru_maxrss * unit / 1e6)


def take_turns(sides: dict[str, Side], title: str) -> dict[str, float]:
    """One round: the seconds that each side takes, one after another."""
    seconds = {}
    for system, side in sides.items():
        seconds[system] = side.measure()
        notice(f"{title}: {system} took {seconds[system]:.3f} s.")
    return seconds
