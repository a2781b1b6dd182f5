"""What a figure draws, against pandas and SciPy on the runs themselves."""

import numpy as np
import pandas as pd
import pytest
from sample_runs import altered
from scipy import stats

import edgerig

MET = "deadline_met_ratio"
pytestmark = pytest.mark.filterwarnings("ignore:Over all runs")


def interval(values):
    margin = stats.t.ppf(0.975, len(values) - 1) * stats.sem(values)
    return np.mean(values) - margin, np.mean(values) + margin


def names(axes):
    return [label.get_text() for label in axes.get_yticklabels()]


def lines(axes):
    return {line.get_label(): line for line in axes.lines if "_child" not in line.get_label()}


def whiskers(axes):
    return [segment[:, 0] for segment in axes.collections[0].get_segments() if len(segment)]


@pytest.mark.parametrize("from_files", [False, True])
def test_bars_are_the_means_with_whole_intervals_from_zero(compared, from_files):
    figure = edgerig.plot(compared.out if from_files else compared, metric=[MET, "delivered_bps"])
    by_method = compared.runs.groupby("method", sort=False)
    for axes, key, scale in zip(figure.axes, (MET, "delivered_bps"), (100, 1e-3), strict=True):
        values = [scale * runs[key] for _, runs in by_method]
        assert [bar.get_width() for bar in axes.patches] == pytest.approx([*map(np.mean, values)])
        np.testing.assert_allclose(whiskers(axes), [*map(interval, values)])
        low, high = axes.get_xlim()
        assert low <= min(0, np.min(whiskers(axes))) < np.max(whiskers(axes)) < high
        assert names(axes) == ["=Жадный $5, $6", "_50% λ", "NA"]
    assert [axes.get_xlabel() for axes in figure.axes] == [
        "Deadlines met (%)",
        "Delivered (kbit/s)",
    ]
    assert "95 % intervals over 3 seeds" in figure.caption


def test_bars_of_what_ifs_are_the_whole_recordings_figures(tmp_path):
    run = edgerig.run(devices=2, frames=30, policy="random", clock="virtual", out=tmp_path / "a.db")
    edgerig.compare(run.path, policies="all-local", bound=True, jobs=1, out=tmp_path / "out")
    assert "no interval" in edgerig.plot(tmp_path / "out", metric="deadline_met_gap").caption
    (axes,) = edgerig.plot(tmp_path / "out", metric="energy_j").axes
    assert axes.patches[0].get_width() == pytest.approx(run.summary["energy_j"])
    with pytest.raises(edgerig.InputError, match=r"--figure tasks\.dropped"):
        edgerig.plot(tmp_path / "out", metric="tasks.dropped")


@pytest.mark.parametrize("from_files", [False, True])
def test_lines_have_a_band_for_each_policy_against_the_swept_number(swept, from_files):
    (axes,) = edgerig.plot(swept.out if from_files else swept, labels={"random": "Ours"}).axes
    assert (list(lines(axes)), axes.get_xlabel()) == (["Ours", "all-local"], "Deadline (s)")
    drawn = zip(("random", "all-local"), axes.lines, axes.collections, strict=True)
    for policy, line, band in drawn:
        runs = swept.table[swept.table.policy == policy]
        by_x = (100 * runs[MET]).groupby(runs["tasks.deadline_s"])
        np.testing.assert_allclose(line.get_xydata(), [*by_x.mean().items()])
        edge = pd.DataFrame(band.get_paths()[0].vertices).groupby(0)[1].agg(["min", "max"])
        np.testing.assert_allclose(edge, [interval(values) for _, values in by_x])


def test_a_failed_cell_is_left_out_and_named(swept):
    table = swept.table.copy()
    table.loc[0, ["status", MET]] = "failed", None
    with pytest.warns(UserWarning, match="1 of 18 cells failed"):
        figure = edgerig.plot(table, kind="bars", only=["random", "tasks.deadline_s=2"])
    (bar,) = figure.axes[0].patches
    assert bar.get_width() == pytest.approx(100 * table[MET][1:3].mean())


def test_a_column_of_the_users_own_and_a_sweeps_timings_can_be_drawn(swept):
    table = swept.table.assign(missed=1 - swept.table[MET])
    (axes,) = edgerig.plot(table, metric="missed", labels={"missed": "Miss ratio"}).axes
    assert axes.get_ylabel() == "Miss ratio"
    assert axes.lines[0].get_ydata()[-1] == pytest.approx(table.missed[:3].mean())
    (axes,) = edgerig.plot(swept.out, metric="decision_ms_p50").axes
    assert axes.lines[0].get_ydata()[-1] == pytest.approx(swept.timings.decision_ms_p50[:3].mean())


def test_two_sweeps_of_the_same_policies_stay_apart(swept):
    figure = edgerig.plot({"old": swept, "new": swept.out}, only="random")
    assert list(lines(figure.axes[0])) == ["old", "new"]


def test_recordings_are_one_method_only_if_just_their_seeds_differ(recorded, tmp_path):
    (axes,) = edgerig.plot(list(recorded.values()), kind="bars").axes
    met = [100 * recorded["random", seed].summary[MET] for seed in (0, 1)]
    assert names(axes) == ["random", "all-local"]
    np.testing.assert_allclose(whiskers(axes), [interval(met)])
    first, second = recorded["random", 0], recorded["random", 1]
    other = altered(
        second.path, tmp_path / "b.db", scenario=second.meta["scenario"] | {"fault": []}
    )
    assert names(edgerig.plot(first, other, kind="bars").axes[0]) == ["random0", "b"]


def test_a_cdf_lacks_the_dropped_tasks_at_its_top(recorded):
    runs = recorded["random", 0], recorded["all-local", 0]
    (axes,) = edgerig.plot(*runs).axes
    assert (axes.get_xlabel(), list(lines(axes))) == ("Response time (ms)", ["random", "all-local"])
    for run, line in zip(runs, axes.lines, strict=True):
        due = run.tasks.query("deadline_us <= 16e6")
        answered = (
            due[due.outcome.isin(["local", "fog", "cloud"])].response_us.to_numpy(float) / 1e3
        )
        ms, percent = line.get_data()
        assert percent == pytest.approx([100 * (answered <= each).sum() / len(due) for each in ms])
        assert percent[-1] == pytest.approx(100 * len(answered) / len(due))
        assert percent[-1] < 99
        assert percent[ms <= 2000][-1] == pytest.approx(100 * run.summary[MET], abs=0.1)


def test_a_lone_recording_has_a_curve_for_each_kind_even_one_never_due(tmp_path):
    work = {"kernel": "work", "arrivals": "poisson", "rate_hz": 2, "size_bytes": 99, "cycles": 1e6}
    kinds = [work | {"name": "a", "deadline_s": 1}, work | {"name": "b", "deadline_s": 50}]
    size = {"devices": 2, "frames": 4, "policy": "all-local", "clock": "virtual"}
    run = edgerig.run({"task_kind": kinds}, **size, out=tmp_path / "a.db")
    with pytest.warns(UserWarning, match="No task of the kind b fell due"):
        found = lines(edgerig.plot(run).axes[0])
    done = run.tasks.query("kind == 'b'").outcome == "local"
    assert list(found) == ["a", "b"]
    assert found["b"].get_ydata()[-1] == pytest.approx(100 * done.mean())
    (chosen,) = edgerig.plot(run, task_kind="a").axes[0].lines
    assert chosen.get_ydata()[-1] == found["a"].get_ydata()[-1]


def test_a_timeline_has_each_frames_figures_under_the_spans_of_the_faults(recorded):
    run = recorded["random", 0]
    keys = MET, "response_ms_mean", "delivered_bps"
    strip, *panels = edgerig.plot(run, kind="timeline", metric=keys).axes
    spans = {c.get_label(): c.get_paths()[0].get_extents().intervalx for c in strip.collections}
    assert {name: list(span) for name, span in spans.items()} == {
        "dev-03 rebooted": [4, 9],
        "fog-1 crashed": [12, 16],
    }
    met, response, delivered = (lines(axes)["random"].get_ydata() for axes in panels)
    due = run.tasks.query("deadline_us <= 16e6")
    in_time = (due.arrival_us + due.response_us <= due.deadline_us).fillna(False).astype(float)
    np.testing.assert_allclose(met, 100 * in_time.groupby(due.frame).mean().reindex(range(16)))
    done = run.tasks[run.tasks.outcome.isin(["local", "fog", "cloud"])]
    means = done.response_us.astype(float).groupby(done.frame).mean() / 1e3
    np.testing.assert_allclose(response[:13], means[:13])
    assert np.isnan(response[-1])  # only its quick tasks have ended
    assert delivered.mean() == pytest.approx(run.summary["delivered_bps"] / 1e3)


def test_a_timeline_with_nothing_staged_marks_what_the_gateway_saw(recorded, tmp_path):
    run = recorded["random", 0]
    real = altered(run.path, tmp_path / "a.db", scenario=run.meta["scenario"] | {"fault": []})
    figure = edgerig.plot(real, kind="timeline")
    assert [text.get_text() for text in figure.axes[0].texts] == ["dev-03 rebooted", "fog-1 lost"]
    both = edgerig.plot({"staged": run, "real": real}, kind="timeline")
    assert "fog-1 crashed (staged)" in [text.get_text() for text in both.axes[0].texts]


def test_a_run_with_no_task_has_no_curve(tmp_path):
    rare = {"name": "rare", "kernel": "work", "rate_hz": 1e-4, "size_bytes": 10, "cycles": 10}
    scenario = {"devices": 1, "frames": 1, "task_kind": [rare]}
    run = edgerig.run(scenario, policy="all-local", clock="virtual", out=tmp_path / "a.db")
    with pytest.raises(edgerig.InputError, match="no task arrived"):
        edgerig.plot(run)
