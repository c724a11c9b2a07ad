"""Runs on a Dask cluster on loopback, whose workers are processes that share the store."""

import os
import signal
import threading
import time

import pandas as pd
import pytest
from distributed import LocalCluster

from hatelib import HatelibError
from hatelib.culture import CultureExperiment, CultureMF, Factoriser, IdLogistic
from hatelib.data import annotations
from hatelib.debias import Baseline, BenignCost
from hatelib.profiles import get_profile
from hatelib.runs import cluster
from hatelib.runs.store import RunStore

pytestmark = pytest.mark.thorough


@pytest.fixture(scope="module")
def local():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "memory_limit": 0}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as started:
        yield started


def test_the_tables_are_the_same_when_a_worker_is_killed(
    local, make_experiment, monkeypatch, capsys
):
    class Mine(BenignCost):  # A worker cannot import this, so its code has to travel.
        version = 1

        def weights(self, rows, aae):
            return 1 + aae

    alone, shared = (make_experiment(600, epochs=1) for _ in range(2))
    expected, killed = alone.predictions([Baseline(), Mine()]), []

    def kill_one_in_mid_run():
        while not any(shared.store.folder.glob("*/dialect/*.lock")):
            time.sleep(0.01)
        busy = next(name for name, each in local.scheduler.workers.items() if each.processing)
        killed.extend(each.pid for each in local.workers.values() if each.worker_address == busy)
        os.kill(*killed, signal.SIGKILL)

    monkeypatch.setenv("HATELIB_SCHEDULER", local.scheduler_address)
    capsys.readouterr()
    threading.Thread(target=kill_one_in_mid_run, daemon=True).start()
    found = shared.predictions([Baseline(), Mine()])
    assert killed
    assert "Trained" not in capsys.readouterr().err
    pd.testing.assert_frame_equal(found, expected, check_exact=True)


def test_culture_runs_go_to_the_cluster_too(local, tmp_path, monkeypatch):
    data, models = (
        annotations.load_annotations("generated"),
        [IdLogistic(), CultureMF("m", Factoriser(4))],
    )
    alone, shared = (
        CultureExperiment(data, get_profile("demo"), RunStore(tmp_path / each)) for each in "ab"
    )
    expected = alone.predictions(models, ["post"])
    monkeypatch.setenv("HATELIB_SCHEDULER", local.scheduler_address)
    with monkeypatch.context() as patch:
        shared.task("post", 0).embeddings()
        patch.setattr("hatelib.runs.store.write_arrays", None)  # Only a worker can store a run.
        pd.testing.assert_frame_equal(
            shared.predictions(models, ["post"]), expected, check_exact=True
        )


def test_a_scheduler_that_has_gone_is_named(monkeypatch):
    with LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0") as gone:
        address = gone.scheduler_address
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 0.2)
    with pytest.raises(HatelibError, match="No Dask scheduler answers"):
        cluster.connect(address)
