"""What the report's charts hold, against pandas over the recording's tables."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from calm_fleet import CALM
from sample_runs import altered

import edgerig
from edgerig.pages.report import bins
from edgerig.pages.report.page import write_report
from edgerig_protocol.errors import InputError

RELEASED = Path(__file__).parents[2] / "released" / "0.1.0"
DONE = ["local", "fog", "cloud"]


@pytest.fixture
def reported(tmp_path):
    def report(recording, frames=None):
        out = tmp_path / "report.html"
        write_report(recording, out, frames, force=True)
        content = json.loads(re.search(r'id="content">(.*?)</script>', out.read_text())[1])
        views = {view["name"]: view for views in content["sections"].values() for view in views}
        return content | views | {"tiles": {name: rest for name, *rest in content["tiles"]}}

    return report


def traces(view, label=""):
    return {trace.get("name"): trace for trace in view["figures"][label]["data"]}


def close(found, expected, rtol=1e-5):
    np.testing.assert_allclose(np.array(found, float), np.array(expected, float), rtol, 1e-9)


def test_the_headline_is_the_summary(reported, eventful):
    page, summary = reported(eventful.path), eventful.summary
    assert page["tiles"]["Deadlines met"][0] == f"{100 * summary['deadline_met_ratio']:.1f}\xa0%"
    assert page["tiles"]["Delivered"][0] == f"{summary['delivered_bps'] / 1e6:.3f}\xa0Mbit/s"
    assert page["tiles"]["Devices' energy"][0] == f"{summary['energy_j']:.2f}\xa0J"
    assert {"Synthetic workload", "Modelled energy use", "Modelled time"} <= set(page["labels"])
    (notice,) = page["notices"]
    assert "down or not heard (dev-03)" in notice


@pytest.mark.parametrize(("most_bins", "step"), [(500, 1), (9, 5), (3, 20)])
def test_charts_hold_the_means_of_their_bins(reported, eventful, monkeypatch, most_bins, step):
    monkeypatch.setattr(bins, "MOST_BINS", most_bins)
    # 37 frames, so that the last bin is short.
    page = reported(eventful.path, slice(0, 37))
    frames, grants, states, tasks = (
        table[table.frame < 37].assign(bin=lambda t: t.frame // step)
        for table in (eventful.frames, eventful.grants, eventful.states, eventful.tasks)
    )
    sizes = frames.groupby("bin").size()
    assert (f"bins of {step} frames" in page["backlog"]["caption"]) == (step > 1)

    finished = tasks[tasks.outcome.isin(DONE)].assign(by_worker=lambda t: t.outcome != "local")
    for name, label, table, column, scale in (
        ("offloading", "Tasks", finished, "by_worker", 100),
        ("offloading", "Decision", grants, "offload", 100),
        ("energy", "Budget", states, "budget_j", 1e3),
        ("backlog", "Backlog", states, "backlog_tasks", 1),
    ):
        expected = scale * table.pivot_table(column, "device", "bin")
        drawn = traces(page[name], label)[None]
        assert drawn["y"] == list(expected.index)
        close(drawn["z"], expected, rtol=5e-3)

    arrived = eventful.tasks.query("frame < 37 and deadline_us <= 37e6")
    met = (arrived.arrival_us + arrived.response_us.fillna(10**9)) <= arrived.deadline_us
    drawn = traces(page["deadlines"])["Deadlines met (%)"]
    close(
        drawn["y"],
        (100 * met.groupby(arrived.arrival_us // (step * 10**6)).mean()).reindex(sizes.index),
    )

    gaps = (100 * (1 - frames.utility_bps / frames.bound_bps)).round(5).groupby(frames.bin)
    drawn = list(traces(page["gap"]).values())
    close(drawn[0]["x"], frames.groupby("bin").frame.mean())
    close(drawn[0]["y"], gaps.mean())
    close(drawn[-1]["y"], gaps.max())

    close(
        traces(page["airtime"])["granted"]["y"], 100 * grants.groupby("bin").airtime.sum() / sizes
    )
    stacked = np.sum([trace["y"] for trace in traces(page["outcomes"]).values()], axis=0)
    close(stacked, tasks.groupby("bin").size() / sizes)
    done = tasks[tasks.outcome.isin(DONE) & (tasks.end_frame < 37)]
    bits = (8 * done.size_bytes * done.weight).groupby(done.end_frame // step).sum()
    close(traces(page["delivery"])["delivered"]["y"], bits / sizes / 1e6)


def test_the_response_curve_is_the_share_finished_by_each_time(reported, eventful):
    tasks = eventful.tasks
    local_ms = tasks.response_us[tasks.outcome == "local"] / 1e3
    drawn = traces(reported(eventful.path)["responses"])
    curve = drawn[f"local ({len(local_ms):,})"]
    close(curve["y"], [100 * (local_ms <= ms).mean() for ms in curve["x"]])
    assert drawn["deadline"]["x"] == [2000, 2000]


@pytest.mark.parametrize("slotted", [False, True])
def test_airtime_has_a_place_in_the_frame_only_if_slotted(reported, eventful, tmp_path, slotted):
    scenario = eventful.meta["scenario"]
    tasks = scenario["tasks"] | {"start": "frame" if slotted else "arrival"}
    path = altered(eventful.path, tmp_path / "a.db", scenario=scenario | {"tasks": tasks})
    figures = reported(path)["slots"]["figures"]
    assert len(figures) == 12
    for label, figure in figures.items():
        grants = eventful.grants.query(f"frame == {label.split()[1]} and start_us >= 0")
        grants, bars = grants.sort_values("start_us"), figure["data"][0]
        assert bars["y"] == list(grants.device)
        close([bars["base"], bars["x"]], [grants.start_us / 1e3 * slotted, grants.length_us / 1e3])


def test_each_kind_has_its_own_deadline_on_the_response_curve(reported, tmp_path):
    (tick,) = CALM["task_kind"]
    kinds = [
        tick | {"name": name, "deadline_s": s, "cycles": 2e8}
        for name, s in (("a", 0.2), ("b", 0.25))
    ]
    keys = CALM | {"frames": 3, "task_kind": kinds}
    run = edgerig.run(keys, clock="virtual", out=tmp_path / "a.db")
    view = reported(run.path)["responses"]
    assert "deadline" not in traces(view, "All kinds")
    for kind, ms in ("a", 200), ("b", 250):
        counts = run.tasks.query("kind == @kind and outcome in @DONE").outcome.value_counts()
        drawn = traces(view, kind)
        assert drawn.pop("deadline")["x"] == [ms, ms]
        assert set(drawn) == {f"{place} ({count})" for place, count in counts.items()}


def test_a_long_task_fills_the_frames_in_which_it_ran(reported, eventful, tmp_path):
    cores = eventful.workers.set_index("worker").cores["fog-2"]
    path = altered(
        eventful.path,
        tmp_path / "a.db",
        (f"UPDATE worker_frames SET busy_us = (frame = 6) * {cores} * 2500000",),
    )
    busy = traces(reported(path)["workers"], "Busy")["fog-2"]["y"]
    assert busy[2:9] == [0, 0, 50, 100, 100, 0, 0]


def test_the_solvers_rounding_is_no_gap(reported, eventful, tmp_path):
    exact = ("UPDATE frames SET bound_bps = utility_bps * (1 + 2e-9)",)
    page = reported(altered(eventful.path, tmp_path / "a.db", exact))
    assert set(traces(page["gap"])["each frame"]["y"]) == {0}


def test_the_chart_against_signal_counts_the_devices_that_it_leaves_out(reported, eventful):
    page = reported(eventful.path, slice(13, 17))  # dev-03 is down in these frames
    assert page["met-by-signal"]["caption"].endswith("are left out: 1.")


def test_the_devices_shortages_and_drops_add_up_to_the_fleets(eventful):
    devices, problems = eventful.summary["per_device"], eventful.problems.groupby("device").size()
    short = sum(each["energy_short_ratio"] * problems[each["device"]] for each in devices)
    assert short == pytest.approx(eventful.frames.energy_short.sum())
    dropped = eventful.tasks.query("outcome not in @DONE and outcome != 'pending'")
    found = {(d["device"], why): n for d in devices for why, n in d["drop_reasons"].items()}
    assert found == dropped.groupby(["device", "outcome"]).size().to_dict()


def test_a_reboot_in_a_recording_of_0_1_0_is_shown_and_given_no_cost(reported):
    page = reported(RELEASED / "virtual.db")
    reboot, slow = page["fault-costs"]["sentences"]
    assert reboot.startswith("Fault 1: dev-02 rebooted, from 4 s (frame 4) to 6 s.")
    assert reboot.endswith("Its cost is not known.")
    assert slow.startswith("Fault 2: fog-1 ran 6 times slower, from 6 s")


def test_an_excerpt_keeps_the_runs_frame_numbers_and_counts_only_its_own(reported, eventful):
    page = reported(eventful.path, slice(15, 30))
    tasks = eventful.tasks.query("15 <= frame < 30")
    due = tasks[tasks.deadline_us <= 30e6]
    met = (due.arrival_us + due.response_us <= due.deadline_us).sum()
    assert page["tiles"]["Tasks"][0] == f"{len(tasks):,}"
    assert page["tiles"]["Deadlines met"][0] == f"{100 * met / len(due):.1f}\xa0%"
    assert "frames 15 to 29 alone, of 40" in page["notices"][0]

    drawn = traces(page["forecast"])
    assert drawn["forecast"]["x"] == list(range(15, 30))
    close(drawn["forecast"]["y"], eventful.forecasts.set_index("for_frame").tasks.loc[15:29])
    assert (tasks.outcome == "unheard").any()
    close(drawn["actual"]["y"], tasks.query("outcome != 'unheard'").groupby("frame").size())
    chances = eventful.worker_frames.query("worker == 'fog-2' and 15 <= frame < 30").probability
    close(traces(page["probabilities"])["fog-2"]["y"], chances)

    staged = traces(page["faults"])["staged by the scenario"]
    assert (staged["base"], staged["x"]) == ([14.5, 19.5], [3, 10])
    offloaded = eventful.placements.query("15 <= frame < 30").groupby(["device", "boot", "seq"])
    assert page["offloaded"]["table"]["rows"][0][0] == offloaded.ngroups


@pytest.mark.parametrize(
    ("frames", "faults"),
    [
        (slice(0, 10), []),
        (slice(15, 19), [(14, "dev-03", "silent"), (18, "dev-03", "rebooted")]),
        (slice(25, 30), [(20, "fog-1", "worker_lost")]),
    ],
)
def test_an_excerpt_lists_the_faults_that_are_in_force(reported, eventful, frames, faults):
    table = reported(eventful.path, frames)["fault-log"]["table"] or {"rows": []}
    assert [tuple(row[:3]) for row in table["rows"]] == faults


def test_an_excerpt_follows_its_tasks_to_their_ends(reported, eventful):
    tasks = eventful.tasks.query("2 <= frame < 8")
    assert (tasks.end_frame >= 8).any()
    note = reported(eventful.path, slice(2, 8))["tiles"]["Tasks"][1]
    assert note.startswith(f"{(tasks.outcome == 'local').sum()} local")
    assert note.endswith(" 0 pending")


def test_a_view_without_data_says_why(reported, tmp_path):
    keys = {"devices": 1, "frames": 1, "dispatcher": "random", "forecast": {"method": "none"}}
    run = edgerig.run(keys, clock="virtual", policy="all-local", out=tmp_path / "a.db")
    page = reported(run.path)
    for name, reason in {
        "slots": "No device was given a slot",
        "probabilities": "random gave no probabilities",
        "forecast": "No forecast",
        "faults": "the gateway saw none",
        "health": "Only real boards",
    }.items():
        assert page[name]["figures"] == {}
        assert reason in page[name]["caption"]


def test_a_failed_what_if_is_labelled_without_its_paths(reported, eventful, tmp_path):
    status = "failed: cannot write /home/someone/run.db"
    page = reported(altered(eventful.path, tmp_path / "a.db", status=status, what_if_of="b.db"))
    assert page["labels"][0].startswith("What-if")
    assert page["notices"][0].startswith("The run ended early (failed)")
    assert "someone" not in json.dumps(page)


def test_measured_inputs_are_told_from_modelled_ones(reported, eventful, tmp_path):
    real = altered(
        eventful.path,
        tmp_path / "a.db",
        ("UPDATE devices SET rssi_source = 'measured' WHERE device = 'dev-03'",),
        ("INSERT INTO health VALUES (2, 'dev-03', NULL, NULL, 61.5, 0, NULL, '')",),
    )
    page = reported(real)
    assert "Mixed RSSI" in page["labels"]
    rows = dict(page["sources"]["table"]["rows"])
    assert rows["RSSI"] == "measured on 1 of 6, modelled on 5 of 6 devices"
    assert traces(page["health"], "Temperature")[None]["z"][2][:4] == [None, None, 61.5, None]


def test_a_run_killed_in_its_first_frame_has_a_page(reported, eventful, tmp_path):
    killed = altered(eventful.path, tmp_path / "a.db", ("DELETE FROM frames",), status="running")
    page = reported(killed)
    assert "its gateway was killed" in page["notices"][0]
    assert page["tiles"]["Deadlines met"][0] == "–"


def test_a_map_keeps_to_its_size_however_many_devices(reported, eventful, monkeypatch):
    monkeypatch.setattr(bins, "MOST_CELLS", 30)
    assert np.shape(traces(reported(eventful.path)["backlog"], "Backlog")[None]["z"]) == (6, 4)


def test_nothing_is_overwritten_unasked_and_never_the_recording(eventful, tmp_path):
    (out := tmp_path / "mine.html").write_text("mine")
    with pytest.raises(InputError, match="--force"):
        write_report(eventful.path, out)
    with pytest.raises(InputError, match="would overwrite the input"):
        write_report(eventful.path, eventful.path, force=True)
    with pytest.raises(InputError, match="none of the 40"):
        write_report(eventful.path, out, slice(40, 50), force=True)
    assert out.read_text() == "mine"


def test_the_command_takes_the_first_and_the_last_frame(cli, eventful):
    done = cli("report", eventful.path, "--out", "new/r.html", "--frames", "10:19", "--json")
    assert json.loads(done.stdout)["frames"] == 10
    refused = cli("report", eventful.path, "--frames", "ten")
    assert (refused.returncode, "as in 100:199" in refused.stderr) == (2, True)
