import json
import re
from datetime import datetime, timedelta

import numpy as np
import pytest
from typer.testing import CliRunner

from edgerig.cli import app
from edgerig.experiments.studies.forecast.claims import CLAIMS, favoured, judge
from edgerig.experiments.studies.forecast.grid import (
    FULL,
    PAPER_METHODS,
    SETTINGS,
    Study,
    forecast_cell,
    paper_cell,
)
from edgerig_gateway.models.file import read_model
from edgerig_gateway.registry import FORECASTERS
from edgerig_protocol.errors import InputError


def edgerig(*arguments):
    """In this process, as importing torch takes most of a short command's time."""
    done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return json.loads(done.stdout)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """Eight hours of eight motes in the Intel lab's format. Each run of a study reads it again."""
    rng, lines = np.random.default_rng(0), []
    for mote in range(1, 9):
        for epoch in np.flatnonzero(rng.random(930) < np.repeat(rng.uniform(0.3, 1, 31), 30)):
            at = datetime(2004, 3, 1) + timedelta(seconds=31.0 * epoch + mote)
            lines.append(f"{at}.5 {epoch} {mote} {20 + rng.random():.3f} 38.5 45.1 2.68\n")
    path = tmp_path_factory.mktemp("intel") / "motes.txt"
    path.write_text("".join(lines))
    return path


def study_of(runs):
    return Study(runs, FULL, "made up", 1, {}, [0, 1, 2], {})


@pytest.mark.parametrize(
    ("model", "expected"),
    [((0.9, 500), "model"), ((0.9, 595), "reactive"), ((0.89, 100), "reactive")],
)
def test_a_method_is_favoured_for_energy_unless_it_loses_deadlines_or_only_ties(model, expected):
    figures = {"none": (0.9, 1000), "model": model, "oracle": (1, 1)}
    runs = {
        forecast_cell(setting, method): [{"deadline_met_ratio": met, "fog_energy_j": energy_j}] * 3
        for setting in SETTINGS
        for method in FORECASTERS
        for met, energy_j in [figures.get(method, (0.9, 600))]
    }
    assert favoured(study_of(runs)) == expected


def test_a_claim_needs_a_clear_lead_over_every_rival():
    values = [(11, 21, 31), (12, 22, 32), (9, 22, 30), (10, 20, 30)]
    runs = {
        paper_cell(method): [dict.fromkeys(CLAIMS, value) for value in own]
        for method, own in zip(PAPER_METHODS, values, strict=True)
    }
    utilisation, response, *_ = judge(study_of(runs))
    assert utilisation.verdict == "not shown: loses to swarm, genetic; ties with lstm"
    assert response.verdict == "not shown: beats swarm, genetic; ties with lstm"
    runs[paper_cell("lstm")] = runs[paper_cell("swarm")]
    assert judge(study_of(runs))[1].verdict.startswith("holds")


def test_train_forecast_prints_the_shares_and_every_baseline_for_an_intel_file(data, tmp_path):
    out = tmp_path / "m.tflite"
    options = "--classes", 6, "--steps", 20, "--json"
    printed = edgerig("train", "forecast", "--data", data, "--out", out, *options)
    assert sum(printed["class_shares"]) == pytest.approx(1)
    for method in ("model", "persistence", "markov", "lstm"):
        assert set(printed["test"][method]) == {"accuracy", "log_loss"}
    assert printed["trained_on"] == "motes.txt"
    with pytest.raises(InputError, match="--force"):
        edgerig("train", "forecast", "--data", data, "--out", out)
    with pytest.raises(InputError, match="would overwrite the input"):
        edgerig("train", "forecast", "--data", out, "--out", out, "--force")


def test_train_forecast_scores_each_file_by_itself_and_credits_the_data(tmp_path):
    times_s = np.random.default_rng(0).uniform(0, 1000, (2, 1000))
    logs, out = [tmp_path / "a.csv", tmp_path / "b.csv"], tmp_path / "m.tflite"
    for path, own in zip(logs, times_s * [[1], [10]], strict=True):
        np.savetxt(path, own, header="time_s", comments="")
    options = "--credit", "By Ada", "--steps", 5, "--out", out, "--json"
    printed = edgerig("train", "forecast", "--arrivals", logs[0], "--arrivals", logs[1], *options)
    # Each is tested in frames that hold four tasks.
    assert [each["frame_s"] for each in printed["sources"]] == pytest.approx([4, 40], rel=0.1)
    assert read_model(out, "forecast").card.trained_on == "a.csv, b.csv. By Ada"


def test_the_quick_study_runs_every_method_and_writes_an_offline_page(data, tmp_path):
    page = tmp_path / "study.html"
    printed = edgerig("study", "forecast", "--data", data, "--quick", "--out", page, "--json")
    runs = printed["runs"]
    assert {(run["setting"], run["forecast"]) for run in runs} == {
        (setting, method) for setting in SETTINGS for method in FORECASTERS
    }
    assert {run["network"] or run["dispatcher"] for run in runs} == {*PAPER_METHODS, "automata"}
    assert {run["classes"] for run in runs} == {None, 4, 6}
    none, reactive = (run["fog_energy_j"] for run in runs[:2])
    assert none["mean"] == pytest.approx((4.403 + 2.286 + 2.002) * 10, rel=0.02)
    assert reactive["mean"] < none["mean"]
    first, second = none["by_seed"]
    assert none["margin"] == pytest.approx(12.706 * abs(first - second) / 2, rel=1e-3)
    assert printed["favoured"] is None
    assert {claim["verdict"] for claim in printed["claims"][:4]} == {"needs the full study"}
    html = page.read_text(encoding="utf-8")
    assert html.count('"colorway": [') == 10
    assert not re.search(r"<script[^>]* src=", html)
