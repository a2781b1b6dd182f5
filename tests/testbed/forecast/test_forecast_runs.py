"""Forecasts in whole virtual runs, and training from their recordings."""

import numpy as np
import pytest
from worlds import LIGHT_TASKS

import edgerig
from edgerig.analysis.training_demand import from_recordings
from edgerig.plugins.forecasters import make_provisioner
from edgerig.scenario.loading import load_scenario
from edgerig_datasets.synthetic import synthetic_workload
from edgerig_gateway.forecast.model_forecaster import shipped_forecast_path
from edgerig_gateway.models.file import read_model
from edgerig_trainer.forecast.demand import split_by_time
from edgerig_trainer.forecast.fleets import Source

OWN = """
import numpy as np

class Seven:
    def forecast(self, history):
        assert history.shape == (12, 16) and not np.isnan(history[:, -1]).any()
        return [7] * len(history)

class Careless:
    def forecast(self, history):
        return history.mean(axis=1)
"""


@pytest.fixture
def run(tmp_path):
    def virtual(method, keys=None, frames=12, **more):
        keys = LIGHT_TASKS | {"forecast.method": method} | (keys or {})
        out = tmp_path / f"{len(list(tmp_path.glob('*.db')))}.db"
        return edgerig.run(clock="virtual", frames=frames, set=keys, out=out, **more)

    return virtual


def fog_j(recording):
    return sum(recording.summary["energy"]["fog"][part] for part in ("idle_j", "active_j"))


def test_parking_saves_the_idle_power_of_two_workers_and_loses_no_deadline(run):
    awake = run("none")
    for method in ("reactive", "persistence", "moving-average", "model", "oracle"):
        parked = run(method)
        assert parked.summary["deadline_met_ratio"] == awake.summary["deadline_met_ratio"]
        # Nine tenths of a Pi 4B's and a Pi 3B+'s idle power. Only the oracle knows frame 0.
        parked_s = 12 if method == "oracle" else 11
        assert fog_j(awake) - fog_j(parked) == pytest.approx(
            0.9 * (2.286 + 2.002) * parked_s, rel=0.02
        )


def test_the_oracle_is_exact_and_the_model_is_nearer_than_persistence(run):
    errors = {}
    for method in ("oracle", "model", "persistence"):
        recording = run(method, frames=30)
        came = recording.tasks.groupby("frame").size()
        errors[method] = (recording.forecasts.set_index("for_frame").tasks - came).abs().mean()
        assert recording.forecasts.reserved_share.max() > 0
    assert 0 == errors["oracle"] < errors["model"] < errors["persistence"]


def test_a_parked_worker_is_woken_when_the_awake_one_dies(run):
    crash = {"fault": [{"kind": "crash", "target": "fog-1", "at_s": 3}]}
    placements = run("model", scenario=crash).placements
    assert set(placements[placements.frame >= 8].worker) == {"fog-2"}


def test_a_worker_that_was_parked_while_throttled_is_found_again(run):
    slow = {"fault": [{"kind": "slow", "target": "fog-1", "at_s": 3, "for_s": 40, "factor": 10}]}
    placed = run("reactive", scenario=slow, frames=80).placements
    share = (placed.worker == "fog-1").groupby(placed.frame // 10).mean()
    assert share[1:4].max() < 0.1  # rechecked once meanwhile, at the cost of a few tasks
    assert share[7] > 0.95


def test_a_users_forecaster_is_asked_in_windows_and_recorded_in_frames(run, tmp_path):
    (tmp_path / "own.py").write_text(OWN)
    forecasts = run(f"{tmp_path}/own.py:Seven", frames=4).forecasts
    assert forecasts.tasks.tolist() == pytest.approx(
        [np.nan] * 2 + [12 * 7 * 190 / 300] * 2, nan_ok=True
    )
    with pytest.raises(edgerig.RunError, match=r"own.py:Careless failed.*for each of 12 devices"):
        run(f"{tmp_path}/own.py:Careless")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"method": "persistance"}, "did you mean 'persistence'"),
        ({"method": "reactive", "model": str(shipped_forecast_path())}, "uses no model"),
        ({"method": "model", "model": "absent.tflite"}, "cannot read the model absent.tflite"),
        ({"method": "oracle"}, "which a recording does not hold"),
    ],
)
def test_a_forecast_that_cannot_run_is_refused(keys, message):
    with pytest.raises(edgerig.InputError, match=message):
        make_provisioner(load_scenario({"forecast": keys}), {}, None)


def test_recordings_give_the_traces_own_requests_once_however_they_overlap_or_loop(run):
    """The trace lasts 172,800 s, and a frame plays 3,000 s of it: the first run goes round."""
    keys = {"workload.speedup": 3000, "tasks.window": 4}
    looping = run("none", keys | {"workload.start_s": 90_000}, frames=70, devices=1)
    again = run("none", keys | {"workload.start_s": 0}, frames=10, devices=1)
    examples = split_by_time(from_recordings([looping.path, again.path]), 300.0, 3)
    (trace,) = synthetic_workload(1, 0).motes
    expected, _ = np.histogram(trace.times_s, np.arange(0, 172_801, 300))
    tasks, size_bits, _ = examples.requests[~np.isnan(examples.requests[:, 0])].T
    assert tasks.tolist() == np.roll(expected, -310).tolist()  # frame 0 starts at 93,000 s
    assert set(size_bits) == {4 * 16 * 8 * 10}


def test_the_time_that_a_device_was_down_is_not_learned_as_no_demand(run):
    reboot = {"fault": [{"kind": "reboot", "target": "dev-01", "at_s": 3.5, "for_s": 5}]}
    series = from_recordings([run("none", scenario=reboot, devices=1).path]).series
    assert len(series) == 2
    assert series[1].start_s - series[0].end_s >= 4 * 190


def test_recordings_give_a_series_for_each_kind(run):
    work = {"kernel": "work", "size_bytes": 100, "cycles": 1e6, "arrivals": "periodic"}
    kinds = [work | {"name": "a", "rate_hz": 2}, work | {"name": "b", "rate_hz": 5}]
    demand = from_recordings([run("none", {"task_kind": kinds}, devices=1).path], by_kind=True)
    assert {each.kind: len(each.times_s) for each in demand.series} == {"a": 24, "b": 60}
    assert demand.frame_s == 190


def test_a_model_trained_on_a_recording_drives_the_next_run_and_replays(run, cli, tmp_path):
    short, long = run("none"), run("none", frames=50, devices=4)
    with pytest.raises(edgerig.InputError, match=r"has 12 frames in a row.* a run of 50 frames"):
        Source.of(from_recordings([short.path]))

    done = cli("train", "forecast", long.path, "--out", "own.tflite", "--steps", 50)
    assert done.returncode == 0, done.stderr
    for word in ("later_tasks", "persistence", "recent-mean", "moving-average"):
        assert word in done.stdout
    own = tmp_path / "own.tflite"
    assert read_model(own, "forecast").card.trained_on == "1.db (synthetic)"
    driven = run("model", {"forecast.model": own})
    assert own.read_bytes() in driven.models.content.tolist()
    assert driven.forecasts.tasks.mean() == pytest.approx(len(driven.tasks) / 12, rel=0.1)
    own.unlink()
    replayed = cli("replay", driven.path)
    assert replayed.returncode == 0, replayed.stderr
