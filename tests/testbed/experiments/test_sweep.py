import json
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pandas as pd
import pytest
from distributed import Client
from loopback_lab import Processes, free_port

import edgerig

SIZE = {"grid": {"devices": [2, 5], "policy": ["irao", "random"]}, "seeds": 2, "frames": 5}
PICKY = """
import beside

class Picky:
    def decide(self, seen):
        assert len(seen.devices) != beside.UNLUCKY
        return seen.weight == 1
"""


class After:
    def __init__(self, count, call):
        self.count, self.call = count, call

    def __call__(self, stage, done, total):
        if done == self.count:
            self.call()


def picky(folder):
    (folder / "beside.py").write_text("UNLUCKY = 3\n")
    (folder / "picky.py").write_text(PICKY)
    sys.modules.pop("beside", None)
    return f"{folder}/picky.py:Picky"


def test_a_row_holds_the_figures_of_that_run(tmp_path):
    table = edgerig.sweep(**SIZE, jobs=1).table
    keys = {"devices": 5, "policy": "random", "seed": 1}
    base = {"channel": {"airtime": 0.08}}
    run = edgerig.run(base, **keys, frames=5, clock="virtual", out=tmp_path / "a.db").summary
    assert (len(table), table.iloc[-1][list(keys)].to_dict()) == (8, keys)
    assert table.iloc[-1][["decision_digest", "energy_j", "tasks.created"]].tolist() == [
        run["decision_digest"],
        run["energy_j"],
        run["tasks"]["created"],
    ]


def test_an_interrupted_sweep_goes_on_and_refuses_other_settings(tmp_path):
    out, stop = tmp_path / "s.csv", After(3, lambda: signal.default_int_handler(0, None))
    with pytest.raises(KeyboardInterrupt):
        edgerig.sweep(**SIZE, jobs=1, out=out, progress=stop)
    with pytest.raises(edgerig.InputError, match="frames was 5, and is now 6"):
        edgerig.sweep(**SIZE | {"frames": 6}, jobs=1, out=out)
    resumed = edgerig.sweep(**SIZE, jobs=1, out=out)
    assert resumed.resumed == 3
    pd.testing.assert_frame_equal(resumed.table, edgerig.sweep(**SIZE, jobs=1).table)


def test_on_local_cores_a_failed_cell_is_reported_and_the_rest_finish(cli, tmp_path):
    words = "--grid devices=2,3,4 --seeds 1 --frames 3 --jobs 2 --out s.csv --json"
    done = cli("sweep", "--policy", picky(tmp_path), *words.split())
    (failed,) = json.loads(done.stdout)["failed"]
    assert (done.returncode, failed["devices"]) == (1, 3)
    assert "AssertionError" in failed["error"]
    assert pd.read_csv(tmp_path / "s.csv").status.tolist() == ["finished", "failed", "finished"]


@pytest.mark.parametrize(
    ("grid", "message"),
    [
        ({"device_count": [1]}, "unknown key"),
        ({"devices": [4, 0]}, "devices"),
        ({"policy": ["exhaustive"], "devices": [4, 40]}, "16"),
        ({"devices": range(1, 200), "frames": range(1, 200)}, "limit"),
    ],
)
def test_a_bad_grid_is_refused_before_any_cell(tmp_path, grid, message):
    with pytest.raises(edgerig.InputError, match=message):
        edgerig.sweep(grid=grid, jobs=1, out=tmp_path / "s.csv")
    assert not list(tmp_path.iterdir())


@pytest.mark.linux
def test_a_scheduler_that_loses_a_worker_gives_the_serial_table(tmp_path, tmp_path_factory):
    address, midway = f"tcp://127.0.0.1:{free_port()}", Event()
    size = SIZE | {"grid": {"devices": [2, 5], "policy": ["irao", picky(tmp_path)]}, "seeds": 4}
    serial = edgerig.sweep(**size | {"frames": 40}, jobs=1)
    dask, quiet = (sys.executable, "-m", "dask"), ("--dashboard-address", "127.0.0.1:0")
    with Processes(tmp_path_factory.mktemp("dask")) as start, ThreadPoolExecutor() as thread:
        start(*dask, "scheduler", "--host", address, "--no-dashboard", *quiet)
        words = ["--host", "127.0.0.1", "--nthreads", "1", "--no-nanny", "--no-dashboard"]
        workers = [start(*dask, "worker", address, *words, *quiet) for _ in range(2)]
        with Client(address, set_as_default=False, timeout=60) as client:
            client.wait_for_workers(2)
        options = {"frames": 40, "scheduler": address, "progress": After(4, midway.set)}
        swept = thread.submit(edgerig.sweep, **size | options)
        assert midway.wait(120)
        workers[0].ends(signal.SIGKILL)
        assert not swept.done()
        pd.testing.assert_frame_equal(swept.result(120).table, serial.table)


@pytest.mark.parametrize(("frames", "noted"), [([2, 3, 5], 1), ([4, 5], 0)])
def test_a_fault_that_some_cells_end_before_is_noted_once(frames, noted):
    scenario = {"devices": 2, "fault": [{"kind": "crash", "target": "dev-01", "at_s": 3}]}
    notes = edgerig.sweep(scenario, grid={"frames": frames}, seeds=1, jobs=1).notes
    assert sum("crash fault at 3 s is past the run's end" in note for note in notes) == noted
