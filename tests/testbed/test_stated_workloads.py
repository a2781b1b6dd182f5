"""What a user reads after stating a workload of their own: its queues, notes and mistakes."""

import pytest
from typer.testing import CliRunner

import edgerig
from edgerig.cli import app
from edgerig.scenario.loading import load_scenario

KINDS = """
[[task_kind]]
name = "video"
rate_hz = 1
size_bytes = 1000
cycles = 1e6

[[task_kind]]
name = "alarm"
rate_hz = {rate}
size_bytes = 1000
cycles = 1e6
"""


class Waiting:
    """Offloads everything, with too little airtime for a byte."""

    def decide(self, seen):
        return edgerig.Plan(offload=1, airtime=[1e-9] * len(seen.devices))


def test_the_mean_backlog_is_that_of_a_queue_that_grows_by_two_tasks_a_frame(tmp_path):
    kind = {"name": "job", "arrivals": "periodic", "rate_hz": 2, "size_bytes": 1000}
    scenario = {"devices": 3, "frames": 6, "task_kind": [kind | {"cycles": 1e6, "deadline_s": 60}]}
    summary = edgerig.run(scenario, clock="virtual", policy=Waiting, out=tmp_path / "r.db").summary
    waiting = (0 + 2 + 4 + 6 + 8 + 10) / 6
    assert summary["backlog_tasks_mean"] == pytest.approx(waiting)
    assert summary["backlog_bits_mean"] == pytest.approx(8000 * waiting)


def test_a_wrong_value_names_its_table_and_blames_the_file_only_if_it_is_there(tmp_path):
    path = tmp_path / "two.toml"
    path.write_text(KINDS.format(rate=-1))
    with pytest.raises(edgerig.InputError, match=r"two\.toml: task_kind\.alarm\.rate_hz = -1"):
        load_scenario(path)
    path.write_text(KINDS.format(rate=1))
    with pytest.raises(edgerig.InputError, match=r"^task_kind\.video\.rate_hz = -1"):
        load_scenario(path, {"task_kind.video.rate_hz": -1})


def test_a_sweep_goes_on_if_a_file_is_saved_again_and_stops_if_it_is_changed(tmp_path):
    def sweep(name, added):
        policy = tmp_path / f"{name}.py"
        policy.write_text(
            "from pathlib import Path\nclass Saving:\n def decide(self, seen):\n"
            f"  Path(__file__).write_text(Path(__file__).read_text() + {added!r})\n"
            "  return seen.weight > 0\n"
        )
        keys = {"policy": f"{policy}:Saving"}
        return edgerig.sweep(grid={"devices": [1, 2]}, seeds=1, frames=2, set=keys, jobs=1)

    assert sweep("same", "").failed.empty
    with pytest.raises(edgerig.RunError, match="changed between runs"):
        sweep("edited", "#")


def test_policies_that_clearly_differ_are_not_said_to_tie(tmp_path):
    path = tmp_path / "heavy.toml"
    path.write_text(
        "devices = 1\nchannel.airtime = 0.5\nenergy = {income_w = 10, capacity_j = 100}\n"
        '[[task_kind]]\nname = "job"\narrivals = "periodic"\nrate_hz = 2\nsize_bytes = 1000\n'
        'cycles = 1e9\ndeadline_s = 0.7\n[[worker]]\nname = "edge"\nboard = "server"\n'
    )
    words = ["compare", str(path), "--policy", "all-local,all-offload", "--seeds", "3"]
    words += ["--frames", "8", "--jobs", "1", "--out", str(tmp_path / "out")]
    printed = " ".join(CliRunner().invoke(app, words).stdout.split())
    assert "higher" in printed
    assert "may well tie" not in printed
