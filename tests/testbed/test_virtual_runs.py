import json
import math
import sqlite3
from contextlib import closing, suppress
from dataclasses import fields
from itertools import count, islice

import numpy as np
import pandas as pd
import pytest
from live import scheduled_tasks

import edgerig
from edgerig.running.recorded_run import recorded_problems
from edgerig.running.training_problems import scenario_problems
from edgerig_datasets.intel import read_intel
from edgerig_gateway.frame.loop import LARGE_FLEET
from edgerig_protocol.kernel import anomaly_scores

BASELINES = ("all-local", "all-offload", "random")


@pytest.fixture
def run(tmp_path):
    numbers = count()

    def virtual(scenario=None, frames=20, **options):
        out = tmp_path / f"{next(numbers)}.db"
        return edgerig.run(scenario, clock="virtual", frames=frames, out=out, **options)

    return virtual


def test_one_seed_repeats_exactly_and_another_policy_meets_the_same_world(run):
    first, again, other, reseeded = (
        run(**options).summary for options in ({}, {}, {"policy": "random"}, {"seed": 1})
    )
    assert first["workload_digest"] == again["workload_digest"] == other["workload_digest"]
    assert first["decision_digest"] == again["decision_digest"] != other["decision_digest"]
    assert reseeded["workload_digest"] != first["workload_digest"]


def test_another_device_changes_nobody_elses_inputs(run):
    small, large = run(devices=5), run(devices=6)
    for table, columns in (("inputs", slice(None)), ("tasks", ["device", "arrival_us", "digest"])):
        few, many = (getattr(each, table).loc[:, columns] for each in (small, large))
        pd.testing.assert_frame_equal(few, many[many.device != "dev-06"].reset_index(drop=True))


def test_irao_beats_the_trivial_policies_on_the_papers_link_and_frames(run):
    irao = run({"version": 1}, frames=40).summary
    for name in BASELINES:
        other = run({"version": 1}, frames=40, policy=name).summary
        assert irao["delivered_bps"] > 1.05 * other["delivered_bps"]
        assert irao["deadline_met_ratio"] > other["deadline_met_ratio"] + 0.05


def test_in_the_default_scenario_airtime_energy_and_the_fog_each_bind_some_of_the_time(run):
    recording = run(policy="exact", frames=30)  # which leaves no backlog to add to the demand
    limits, completions = recording.summary["limits"], recording.completions
    waited = (completions.query("outcome == 'done'").wait_us > 1000).mean()
    for share in (limits["airtime_short_ratio"], limits["energy_short_ratio"], waited):
        assert 0.1 < share < 0.9
    # Four cores of a Pi 5, the fastest fog worker, finish 33 tasks of 0.12 s in a second.
    assert recording.summary["fog"]["offloaded"] / 30 > 4 / 0.12


def test_under_a_light_load_the_policies_tie(run):
    light = {"tasks.repeat": 1, "workload.speedup": 30, "channel.airtime": 0.5}
    for name in ("irao", *BASELINES):
        assert run(policy=name, set=light).summary["deadline_met_ratio"] > 0.99


def test_the_summary_agrees_with_the_tables(run):
    recording = run()
    summary, tasks, spending = recording.summary, recording.tasks, recording.spending
    done = tasks[tasks.outcome.isin(["local", "fog", "cloud"])]
    due = tasks[tasks.deadline_us <= 20e6]
    met = (due.arrival_us + due.response_us <= due.deadline_us).sum()
    bits = done.groupby("device").size_bytes.sum() * 8.0
    in_time = (due.arrival_us + due.response_us <= due.deadline_us).fillna(False)
    shares, ends = in_time.groupby(due.device).mean(), recording.task_ends.outcome
    assert summary["tasks"] == {
        "created": scheduled_tasks(recording.path),
        **{f"done_{place}": (ends == place).sum() for place in ("local", "fog", "cloud")},
        "dropped": (~ends.isin(["local", "fog", "cloud"])).sum(),
        "pending": scheduled_tasks(recording.path) - len(ends),
    }
    assert summary["deadline_met_ratio"] == met / len(due)
    assert summary["delivered_bps"] == pytest.approx(bits.sum() / 20)
    assert summary["response_ms_mean"] == pytest.approx(done.response_us.mean() / 1000)
    assert summary["energy_j"] == pytest.approx((spending.compute_j + spending.radio_j).sum())
    assert summary["fairness"] == pytest.approx(shares.sum() ** 2 / (12 * (shares**2).sum()))
    assert summary["energy_j"] <= 12 * 20 * 0.3
    assert (summary["synthetic"], summary["energy_source"]) == (True, "modelled")
    json.dumps(summary, allow_nan=False)


def test_no_frame_gives_out_more_airtime_than_it_has_and_no_slots_overlap(run):
    recording = run(policy="all-offload", set={"channel.access": "slots", "channel.airtime": 0.05})
    slots = recording.grants[recording.grants.length_us > 0].sort_values(["frame", "start_us"])
    assert slots.frame.nunique() == 20
    for frame, own in slots.groupby("frame"):
        assert own.airtime.sum() <= recording.frames.airtime[frame] * (1 + 1e-6) < 0.05
        assert ((own.start_us + own.length_us).to_numpy()[:-1] <= own.start_us.to_numpy()[1:]).all()


def test_a_device_with_no_energy_is_named_as_starved(run):
    summary = run({"version": 1, "device": [{"name": "dev-02", "income_w": 0}]}).summary
    assert summary["starved_devices"] == ["dev-02"]
    assert summary["fairness"] < 11 / 12


def work(name, **keys):
    usual = {"kernel": "work", "rate_hz": 2, "size_bytes": 1000, "cycles": 1e5, "deadline_s": 2}
    return {"name": name} | usual | keys


@pytest.mark.parametrize(
    ("policy", "keys"),
    [
        ("all-local", {}),
        ("all-local", {"tasks.start": "frame"}),
        ("all-local", {"task_kind": [work("cheap"), work("dear", cycles=5e8)]}),
        ("all-offload", {"task_kind": [work("large", size_bytes=200_000)], "channel.airtime": 0.7}),
    ],
    ids=["on arrival", "slotted", "beside a cheap kind", "sending"],
)
def test_energy_that_waits_in_a_store_is_not_predicted_to_be_spent_in_every_frame(
    run, policy, keys
):
    """A task costs several frames of this income."""
    poor = {"energy.income_w": 0.02}
    devices = run(frames=40, devices=4, policy=policy, set=poor | keys).summary["per_device"]
    assert len(devices) == 4
    for device in devices:
        assert device["energy_j"] > 0.3
        assert device["predicted_j"] == pytest.approx(device["energy_j"], rel=0.3)


def test_a_policy_that_writes_to_its_observation_changes_neither_this_frame_nor_a_later_one(run):
    def arrays(seen):
        values = [*seen.by_kind, *(getattr(seen, field.name) for field in fields(seen))]
        return [each for each in values if isinstance(each, np.ndarray)]

    class Watching:
        def __init__(self, writes):
            self.writes, self.saw = writes, []

        def decide(self, seen):
            self.saw += [each.copy() for each in arrays(seen)]
            for each in arrays(seen) if self.writes else ():
                with suppress(ValueError):
                    each[...] = 0
            return [True, False, True]

    reader, writer = Watching(writes=False), Watching(writes=True)
    one, other = (run(frames=4, devices=3, policy=each) for each in (reader, writer))
    pd.testing.assert_frame_equal(one.grants, other.grants)
    assert len(writer.saw) > 4 * 30
    np.testing.assert_equal(writer.saw, reader.saw)


def test_every_answer_is_the_kernels_on_that_motes_real_window(run, shared):
    data = shared / "data/intel/five_days.txt.gz"
    recording = run(data=data, devices=6, frames=10)
    motes = {trace.mote: trace.values for trace in read_intel(data).workload.motes}
    done = recording.tasks.dropna(subset="answer").merge(recording.devices[["device", "mote"]])
    assert set(done.outcome) == {"local", "fog"}
    for task in done.itertuples():
        window = motes[task.mote].take(range(task.reading - 255, task.reading + 1), 0, mode="wrap")
        assert task.answer == " ".join(map(str, anomaly_scores(window.tobytes())))
    assert len(recording.readings) == 6 * 255 + len(recording.tasks)


def test_mote_locations_set_the_mean_rssi(run, tmp_path):
    (tmp_path / "locs.txt").write_text("1 10 0\n2 0 100\n")
    keys = {"channel.locations": tmp_path / "locs.txt", "channel.rician_k": 1e6}
    keys |= {"channel.shadowing_db": 0, "channel.rssi_noise_db": 0}
    means = run(devices=2, set=keys).inputs.groupby("device").rssi_dbm.mean()
    assert list(means) == [20 - 40 - 35, 20 - 40 - 70]


def test_fading_keeps_the_mean_power(run):
    scenario = {"devices": 1, "device": [{"name": "dev-01", "rssi_dbm": -60}]}
    keys = {"workload.speedup": 1, "channel.shadowing_db": 0}
    rssi_dbm = run(scenario, frames=600, set=keys).inputs.rssi_dbm
    assert 10 * math.log10((10 ** (rssi_dbm / 10)).mean()) == pytest.approx(-60, abs=0.4)
    assert rssi_dbm.std() > 2


def test_with_no_fog_the_cloud_does_the_work_and_with_no_worker_tasks_are_dropped(run):
    cloud = run({"worker": [{"name": "far", "place": "cloud"}]}, policy="all-offload").summary
    assert (cloud["tasks"]["done_fog"], cloud["tasks"]["done_cloud"] > 0) == (0, True)
    assert run({"worker": []}, policy="all-offload").summary["drop_reasons"]["no_worker"] > 0


def test_a_slow_device_and_a_crashed_one_deliver_less(run):
    faults = [
        {"kind": "slow", "target": "dev-04", "factor": 200},
        {"kind": "crash", "target": "dev-03", "at_s": 10.5},
    ]
    calm, faulty = (
        {each["device"]: each["delivered_bps"] for each in recording.summary["per_device"]}
        for recording in (run(policy="all-local"), run({"fault": faults}, policy="all-local"))
    )
    assert faulty["dev-04"] < 0.5 * calm["dev-04"]
    assert faulty["dev-03"] == pytest.approx(calm["dev-03"] / 2, rel=0.15)
    assert faulty["dev-01"] == calm["dev-01"]


def test_recorded_problems_are_those_that_the_policy_met(run):
    light = {"tasks": {"repeat": 10}, "forecast": {"method": "none"}}
    recording = run(light, policy="exact", dispatcher="round-robin", frames=5)
    for recorded, met in zip(
        recorded_problems(recording.path), islice(scenario_problems(light), 5), strict=True
    ):
        assert recorded.airtime == met.airtime
        assert list(recorded.cap_bps) == list(met.cap_bps)


def test_a_newer_format_and_a_cut_file_are_refused_by_name(run):
    path = run(frames=5).path
    whole = path.read_bytes()
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA user_version = 99")
    with pytest.raises(edgerig.InputError, match="format 99"):
        edgerig.load(path)
    path.write_bytes(whole[: len(whole) // 2])
    with pytest.raises(edgerig.InputError, match=path.name):
        edgerig.load(path)


def test_a_large_fleet_is_acknowledged_after_its_grants_and_resends_nothing(run):
    keys = {"tasks.window": 100, "channel.link": "shannon"}  # on which no report comes late
    large = run(devices=LARGE_FLEET, frames=3, set=keys)
    reports = large.journal.query("kind == 'report'").payload
    assert {len(json.loads(report)["logs"]) for report in reports} == {1}
    assert (len(reports), large.summary["missed_grants"]) == (4 * LARGE_FLEET, 0)
    assert len(large.readings) == len(large.tasks) + 99 * large.tasks.device.nunique()
    assert edgerig.replay(large.path).summary["mismatches"] == 0
