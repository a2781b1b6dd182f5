import json
import shutil

import numpy as np
import pytest

import edgerig
from edgerig.analysis.expectations import parse_expectation
from edgerig.scenario.loading import load_scenario
from edgerig.world.fleet import build_fleet
from edgerig_protocol.errors import InputError

RICH = {"energy": {"income_w": 100, "capacity_j": 1000}, "channel": {"airtime": 0.6}}
VIDEO = {
    "name": "video",
    "rate_hz": 2,
    "size_bytes": {"uniform": [1000, 9000]},
    "result_bytes": {"exponential": 200},
    "cycles": {"exponential": 3e7},
    "weight": 3,
}
ALARM = {"name": "alarm", "arrivals": "bursts", "rate_hz": 1, "on_s": 1, "off_s": 2}
ALARM |= {"size_bytes": 100, "cycles": 1e6, "deadline_s": 0.5, "devices": "dev-0[12]"}
INTEL = {"name": "intel", "kernel": "anomaly-scores", "window": 32}
WORLD = ["device", "kind", "arrival_us", "size_bytes", "result_bytes", "cost", "digest"]


def run(tmp_path, kinds, name="run", clock="virtual", **keys):
    scenario = RICH | {"devices": 3, "frames": 8, "policy": "all-local", "task_kind": kinds}
    return edgerig.run(scenario, clock=clock, set=keys, out=tmp_path / f"{name}.db")


def world(tasks):
    return sorted(map(tuple, tasks[WORLD].to_numpy().tolist()))


def test_a_work_task_takes_its_cycles_at_the_boards_clock(tmp_path):
    kind = {"name": "w", "arrivals": "periodic", "rate_hz": 2, "size_bytes": 9, "cycles": 75e6}
    summary = run(tmp_path, [kind], **{"fleet.boards": ["pi-4b"]}).summary
    (only,) = summary["per_kind"]
    assert (only["kind"], only["tasks"], only["time_source"]) == ("w", 3 * 8 * 2, "stated")
    assert only["response_ms_mean"] == pytest.approx(75e6 / 1.5e9 * 1e3, abs=0.1)
    assert only["accuracy"] is None
    assert parse_expectation("per_kind.w.tasks==48").unmet(summary) is None


def test_another_policy_device_kind_or_frame_length_changes_nobody_elses_tasks(tmp_path):
    first = run(tmp_path, [VIDEO]).tasks
    keys = {"devices": 4, "policy": "all-offload", "frame_s": 0.5, "frames": 16}
    more = run(tmp_path, [ALARM, VIDEO], "more", **keys).tasks
    assert len(first) > 30
    assert world(more.query("kind == 'video' and device != 'dev-04'")) == world(first)
    assert set(more.query("kind == 'alarm'").device) == {"dev-01", "dev-02"}
    assert world(run(tmp_path, [VIDEO], "seed", seed=1).tasks) != world(first)


@pytest.mark.parametrize("start", ["arrival", "frame"])
def test_the_intel_task_as_a_listed_kind_is_the_default_one(tmp_path, start):
    keys = {"tasks.start": start, "tasks.window": 32}
    listed = run(tmp_path, [{"name": "anomaly", "kernel": "anomaly-scores"}], **keys).tasks
    default = run(tmp_path, [], "default", **keys).tasks
    assert len(default) > 30
    assert world(listed) == world(default)
    assert listed.answer.tolist() == default.answer.tolist()


@pytest.mark.parametrize("start", ["arrival", "frame"])
def test_a_device_that_is_down_keeps_its_tasks_and_a_what_if_meets_them_all(tmp_path, start):
    kinds, keys = [VIDEO, ALARM, INTEL], {"tasks.start": start}
    calm = run(tmp_path, kinds, "calm", **keys)
    faults = [{"kind": "crash", "target": "dev-01", "at_s": 3}]
    crashed = run(tmp_path, kinds, fault=faults, **keys)
    assert set(crashed.tasks.query("outcome == 'unheard'").kind) >= {"video", "intel"}
    assert world(crashed.tasks) == world(calm.tasks)
    assert (
        crashed.tasks.weight.sum()
        == calm.tasks.weight.sum()
        == pytest.approx(0.5 * (len(calm.tasks) + 2 * (calm.tasks.kind == "video").sum()))
    )

    assert edgerig.replay(crashed.path).summary["checked"]["task_arrivals"] > 50
    changes = {"policy": "all-offload", "task_kind.video.deadline_s": 1.5}
    what_if = edgerig.replay(crashed.path, set=changes, out=tmp_path / "what-if.db").tasks
    assert world(what_if) == world(calm.tasks)
    assert set((what_if.deadline_us - what_if.arrival_us)[what_if.kind == "video"]) == {1_500_000}
    with pytest.raises(InputError, match="keeps the recorded tasks"):
        edgerig.replay(crashed.path, set={"task_kind.video.rate_hz": 3}, out=tmp_path / "no.db")


def test_a_log_gives_its_times_and_sizes_and_the_cost_follows_them(tmp_path):
    (log := tmp_path / "log.csv").write_text("time_s,size_bytes\n10,100\n10.5,200\n16,300\n")
    kind = {"name": "log", "trace": str(log), "cycles_per_bit": 10}
    recording = run(tmp_path, [kind], devices=1, frames=10)
    # After the last row comes one mean gap, of 3 s, and then the log starts again.
    assert recording.tasks.arrival_us.tolist() == [0, 500_000, 6_000_000, 9_000_000, 9_500_000]
    assert recording.tasks.cost.tolist() == [8000, 16_000, 24_000, 8000, 16_000]
    assert (recording.summary["workload"], recording.summary["synthetic"]) == ("log.csv", False)
    with pytest.raises(InputError, match=r"log\.csv"):
        edgerig.run({"task_kind": [kind]}, clock="virtual", out=log, force=True)


def test_the_published_request_log_makes_63_tasks_in_120_s(shared, cli, tmp_path):
    log = shared / "data/arrivals/azure_llm_code.csv"
    cli(
        "data",
        "import",
        log,
        *["--quantity", "arrivals", "--time", "1", "--value", "2", "--out", "log.csv"],
    )
    kind = {"name": "code", "trace": str(tmp_path / "log.csv"), "cycles": 1e6}
    assert run(tmp_path, [kind], devices=1, frames=120).summary["tasks"]["created"] == 63


@pytest.fixture
def keywords(shared, tmp_path):
    folder = shutil.copytree(
        shared / "data/inference", tmp_path / "kws", copy_function=shutil.copyfile
    )
    folder.chmod(0o755)
    files = {
        "model": "kws_ref_model.tflite",
        "inputs": "kws_inputs.npy",
        "labels": "kws_labels.npy",
    }
    kind = {"name": "kws", "kernel": "tflite", "arrivals": "periodic", "rate_hz": 100, "count": 200}
    return kind | {key: str(folder / name) for key, name in files.items()}


ONE_DEVICE = {"devices": 1, "frame_s": 0.5, "tasks.backlog": 500, "tasks.deadline_s": 30}
ONE_DEVICE |= {"device": [{"name": "dev-01", "board": "pi-5", "rssi_dbm": -40}]}


@pytest.mark.parametrize("clock", ["virtual", "wall"])
@pytest.mark.parametrize("policy", ["all-local", "all-offload"])
def test_keyword_spotting_gets_183_of_200_right(keywords, tmp_path, policy, clock):
    keys = ONE_DEVICE | {"policy": policy, "tasks.start": "frame"}
    (kind,) = run(tmp_path, [keywords], clock=clock, **keys).summary["per_kind"]
    assert (kind["done"], kind["correct"], kind["accuracy"]) == (200, 183, 0.915)
    assert (kind["offloaded"] > 0) == (policy == "all-offload")
    assert kind["time_source"] == "assumed"


def test_a_recording_of_inference_needs_none_of_the_users_files(keywords, tmp_path, cli):
    recording = run(tmp_path, [keywords], **ONE_DEVICE)
    shutil.rmtree(tmp_path / "kws")
    what_if = edgerig.replay(recording.path, policy="all-offload", out=tmp_path / "what-if.db")
    assert what_if.summary["per_kind"][0]["correct"] == 183
    done = cli("export", "what-if.db", "--artifact", "--out", "artifact")
    assert done.returncode == 0, done.stderr
    exported = load_scenario(tmp_path / "artifact").task_kind[0]
    assert len(open(exported.model, "rb").read()) == 53_936  # noqa: SIM115, PTH123


@pytest.mark.linux
def test_a_calibrated_board_takes_its_measured_time(keywords, tmp_path, cli):
    done = cli("calibrate", "--kernel", keywords["model"], "--seconds", 0.2, "--json")
    ((_, seconds),) = json.loads(done.stdout)["measured"]["kernel_times"]
    keys = {"devices": 1, "fleet.boards": [str(tmp_path / "board.json")]}
    (kind,) = run(tmp_path, [keywords | {"rate_hz": 1}], **keys).summary["per_kind"]
    assert kind["time_source"] == "calibrated"
    assert kind["response_ms_mean"] == pytest.approx(1e3 * seconds, abs=0.01)


@pytest.mark.parametrize(
    ("key", "change", "message"),
    [
        ("inputs", lambda x: x[:, :48], r"shape \(200, 48, 10, 1\).*needs \(N, 49, 10, 1\)"),
        ("inputs", lambda x: x.swapaxes(1, 2), "has the shape"),
        ("inputs", lambda x: x.astype("f4"), "holds float32.*takes int8; quantise"),
        ("inputs", lambda x: x.astype(object), "not one array of numbers"),
        ("labels", lambda x: x[:199], "199 labels, but there are 200 inputs"),
        ("labels", lambda x: x + 1, "is 12, but a label is a whole number from 0 to 11"),
    ],
)
def test_files_that_do_not_fit_the_model_are_refused(keywords, tmp_path, key, change, message):
    np.save(keywords[key], change(np.load(keywords[key])))
    with pytest.raises(InputError, match=message):
        run(tmp_path, [keywords])
    assert not (tmp_path / "run.db").exists()


def test_a_users_kernel_runs_on_their_inputs_and_a_what_if_does_not_load_it(tmp_path):
    code = "class Parity:\n    def run(self, body):\n        return [body[0] % 2]\n"
    (tmp_path / "mine.py").write_text(code)
    np.save(tmp_path / "x.npy", np.arange(4, dtype="u1"))
    np.save(tmp_path / "y.npy", [0, 1, 0, 0])
    kind = {"name": "mine", "kernel": f"{tmp_path}/mine.py:Parity", "arrivals": "periodic"}
    kind |= {"rate_hz": 4, "count": 8, "inputs": f"{tmp_path}/x.npy", "labels": f"{tmp_path}/y.npy"}
    recording = run(tmp_path, [kind])
    assert recording.summary["accuracy"] == 0.75
    (tmp_path / "mine.py").unlink()
    what_if = edgerig.replay(recording.path, policy="all-offload", out=tmp_path / "w.db").summary
    assert (what_if["per_kind"][0]["done"], what_if["accuracy"]) == (24, None)


@pytest.mark.parametrize(
    ("change", "keys", "message"),
    [
        ({"size_bytes": 2**24 + 1}, {}, "over the limit of 16,777,216 bytes"),
        ({"size_bytes": {"exponential": 8e6}}, {}, "would draw values over the limit"),
        ({"cycles": {"normal": [10, 9]}}, {}, "use lognormal"),
        ({"cycles": {"gamma": 3}}, {}, "a distribution is one of"),
        ({"cycles": None}, {}, "needs either cycles or cycles_per_bit"),
        ({"rate_hz": 900}, {}, "could get 1,080 tasks in one frame, and the limit is 1,000"),
        ({"arrivals": "bursts", "on_s": 0.001, "off_s": 1}, {}, "tasks in one frame"),
        ({"arrivals": "bursts"}, {}, "so it needs on_s"),
        ({"on_s": 1}, {}, "on_s has no effect"),
        ({"repeat": 2}, {}, "repeat has no effect"),
        ({"kernel": "anomaly-scores"}, {}, "size_bytes has no effect"),
        ({"devices": "pi-*"}, {}, "matches no device"),
        ({}, {"tasks.repeat": 3}, "tasks.repeat has no effect"),
        ({}, {"workload.data": "data.txt"}, "workload.data has no effect"),
        ({}, {"task_kind.audio.rate_hz": 1}, "lists no 'audio'; it lists video"),
        ({}, {"task_kind.rate_hz": 1}, r"task_kind\.NAME\.rate_hz"),
    ],
)
def test_a_key_past_its_limit_or_without_effect_is_refused(change, keys, message):
    with pytest.raises(InputError, match=message):
        build_fleet(load_scenario({"task_kind": [VIDEO | change]}, keys))


def test_a_scenario_file_has_distributions_and_paths_from_its_own_folder(tmp_path):
    (tmp_path / "scenario.toml").write_text(
        '[[task_kind]]\nname = "a"\ntrace = "log.csv"\ncycles = {uniform = [1e6, 2e6]}\n'
    )
    (kind,) = load_scenario(tmp_path, {"task_kind.a.weight": 2}).task_kind
    assert (kind.cycles, kind.weight) == ({"uniform": [1e6, 2e6]}, 2)
    assert kind.trace == str(tmp_path / "log.csv")
