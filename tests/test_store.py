import multiprocessing
import os
import signal
import time

import numpy as np
import pandas as pd
import pytest

from hatelib import HatelibError
from hatelib.files import atomic, to_csv
from hatelib.runs.store import fingerprint, read_arrays, write_arrays


def test_a_run_is_computed_once_for_each_key(store):
    first = store.arrays("kind", ("a", 1), lambda: {"x": np.arange(3)})
    again = store.arrays("kind", ("a", 1), lambda: pytest.fail("computed twice"))
    other = store.arrays("kind", ("a", 2), lambda: {"x": np.arange(2)})
    assert [each["x"].tolist() for each in (first, again, other)] == [[0, 1, 2], [0, 1, 2], [0, 1]]


@pytest.mark.parametrize(
    "damage", [lambda b: b[: len(b) // 2], lambda b: b[:999] + b"!" + b[1000:]]
)
def test_a_damaged_run_is_not_trusted(store, damage):
    store.arrays("kind", 1, lambda: {"x": np.zeros(500)})
    (path,) = (each for each in (store.folder / "kind").iterdir() if not each.suffix)
    path.write_bytes(damage(path.read_bytes()))
    assert store.arrays("kind", 1, lambda: {"x": np.ones(1)})["x"].tolist() == [1]


def die_while_writing(store):
    def write(path):
        with atomic(path) as scratch:
            scratch.write_text("half")
            os.kill(os.getpid(), signal.SIGKILL)

    store.file("kind", 1, write, lambda path: True)


def compute_slowly(store):
    def compute():
        with (store.folder / "calls").open("a") as calls:
            calls.write("x")
        time.sleep(1)
        return {"x": np.ones(1)}

    assert store.arrays("kind", 1, compute)["x"] == 1


def in_processes(function, store, n):
    spawn = multiprocessing.get_context("spawn")
    processes = [spawn.Process(target=function, args=(store,)) for _ in range(n)]
    for process in processes:
        process.start()
    for process in processes:
        process.join(120)
    return [process.exitcode for process in processes]


def test_a_killed_writer_leaves_no_result_and_no_lock(store):
    assert in_processes(die_while_writing, store, 1) == [-signal.SIGKILL]
    assert store.arrays("kind", 1, lambda: {"x": np.ones(1)})["x"] == 1
    assert not list(store.folder.rglob("*.partial"))


def test_two_processes_share_one_computation(store):
    assert in_processes(compute_slowly, store, 2) == [0, 0]
    assert (store.folder / "calls").read_text() == "x"


def test_a_newer_format_is_refused(tmp_path):
    write_arrays(tmp_path / "run", {"x": np.ones(1)}, version=2)
    with pytest.raises(HatelibError, match="Upgrade"):
        read_arrays(tmp_path / "run", newest=1)


def test_fingerprints_see_every_value():
    table = pd.DataFrame({"text": ["a", None], "n": [1, 2]})
    variants = [table, table.assign(n=[1, 3]), table.fillna("None"), np.zeros(2), np.zeros((2, 1))]
    assert len({fingerprint(each) for each in variants}) == len(variants)
    assert fingerprint(table) == fingerprint(table.copy())


def test_text_cannot_become_a_formula():
    table = pd.DataFrame({"=name": ["=1+1", " @x", "-a", "plain"], "value": [-1.5, 0, 1, 2]})
    assert to_csv(table).split("\n")[:5] == [
        "'=name,value",
        "'=1+1,-1.5",
        "' @x,0",
        "'-a,1",
        "plain,2",
    ]
