import json
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pandas as pd
import pytest
from live import summary_of, wait_for_frames
from scipy import stats

import edgerig
from edgerig.analysis.metrics.catalogue import METRICS
from edgerig.cli.compare import _show as show_in_terminal
from edgerig.experiments.cells import metrics_between
from edgerig.experiments.comparison import Comparison
from edgerig.experiments.comparison_page import comparison_page
from edgerig.experiments.differences import Trials, Value, shown
from edgerig.experiments.sheets import write_csv
from edgerig.pages.writer import write_document

EXAMPLES = Path(__file__).parents[3] / "examples"
MET = "deadline_met_ratio"
RANKED = {"version": 1}  # a world in which the policies lie far apart
NOISY_PROBE = """
import os

class Noisy:
    gives = ("income_j",)

    def sample(self, frame, frame_s):
        return {"income_j": int.from_bytes(os.urandom(4)) / 2**32}
"""
CUT_TITLES = """[...document.querySelectorAll('.xtitle, .ytick, .legendtext')].filter(text => {
    const [own, plot] = [text, text.closest('.plot')].map(it => it.getBoundingClientRect());
    return own.left < plot.left - 1 || own.right > plot.right + 1;
}).map(text => text.textContent)"""


@pytest.fixture(scope="module")
def compared(tmp_path_factory):
    out = tmp_path_factory.mktemp("compare") / "out"
    policies = {"all-local": "all-local", "=A_1 & <b>": "irao", "random": "random"}
    return edgerig.compare(RANKED, policies=policies, seeds=4, frames=15, jobs=1, out=out)


def drawn(visit, folder, **options):
    page = visit((folder / "plots.html").as_uri(), **options)
    page.wait_for_selector("body[data-drawn]")
    return page


def column(page, table, number):
    return page.locator(f"#{table} td:nth-child({number})").all_text_contents()


def test_the_interval_is_that_of_a_paired_t_test_on_separate_runs(compared, tmp_path):
    def met(policy):
        size = {"frames": 15, "clock": "virtual", "out": tmp_path / "a.db", "force": True}
        runs = (edgerig.run(RANKED, policy=policy, seed=seed, **size) for seed in range(4))
        return [run.summary[MET] for run in runs]

    interval = stats.ttest_rel(met("irao"), met("all-local")).confidence_interval()
    row = compared.table.query("figure == @MET").iloc[1]
    assert (row.difference_low, row.difference_high) == pytest.approx(interval)
    assert (row.verdict, compared.ranking) == (
        "higher",
        [["=A_1 & <b>"], ["random"], ["all-local"]],
    )


def test_labels_stay_text_in_the_sheet_and_the_plots(compared):
    table = pd.read_csv(compared.out / "table.csv")
    assert table.method[:3].tolist() == ["all-local", "'=A_1 & <b>", "random"]
    assert table["mean"].tolist() == pytest.approx(compared.table["mean"].tolist())
    assert "& <b>" not in (compared.out / "plots.html").read_text()


def test_the_page_gives_the_terminals_verdict_fits_a_phone_and_sends_nothing(
    compared, visit, capsys
):
    page = drawn(visit, compared.out, width=375)
    met = 100 * compared.runs.pivot(index="seed", columns="method", values=MET)
    low, high = stats.ttest_rel(met["=A_1 & <b>"], met["random"]).confidence_interval()
    lead = f"leads random by {(low + high) / 2:.1f} ± {(high - low) / 2:.1f} percentage points, and"
    show_in_terminal(compared)
    for said in (capsys.readouterr().out, page.inner_text("body > header")):
        assert "=A_1 & <b> wins" in said
        assert lead in " ".join(said.split())
    assert column(page, "ranking", 1) == ["1. =A_1 & <b>", "2. random", "3. all-local"]
    assert "Deadlines met (%)" in page.text_content("#means")
    assert "Deadlines met (percentage points)" in page.text_content("#differences-from-all-local")
    assert page.locator(".view:has(.trace)").count() == 10  # two charts for each of five metrics
    assert "=A_1 & <b>" in page.locator(".ytick").all_text_contents()
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    assert page.evaluate(CUT_TITLES) == []
    assert page.locator("meta[name=viewport]").count() == 1
    assert page.locator(".modebar-btn, form, a:not([href^='#'])").count() == 0


def test_the_page_shows_the_whole_of_an_interval_that_just_crosses_zero(compared, visit, tmp_path):
    run = compared.trials["random"].samples[0]
    shares = {"a": [0.9, 0.9, 0.9], "b": [0.895, 0.9, 0.9045], "c": [0.1, 0.15, 0.2]}
    trials = {
        name: Trials([run | {MET: it, "workload_digest": n} for n, it in enumerate(values)])
        for name, values in shares.items()
    }
    close = Comparison("", "seeds", range(3), trials, [METRICS[MET]])
    write_document(tmp_path / "plots.html", comparison_page(close))
    page = drawn(visit, tmp_path)
    low, high = page.evaluate(
        "[...document.querySelectorAll('.js-plotly-plot')][1].layout.xaxis.range"
    )
    ends = [stats.ttest_rel(shares[name], shares["a"]).confidence_interval() for name in "bc"]
    assert low < 100 * ends[1].low < 0 < 100 * ends[0].high < high
    assert page.inner_text("h1") == "No clear winner"
    assert column(page, "ranking", 3)[1].split() == ["0.0", "±", "1.2"]  # of -0.017


def test_no_separator_makes_a_formula_of_a_label(tmp_path):
    write_csv(tmp_path / "t.csv", pd.DataFrame({"method": ["a;=1+1", " =1", "all-local"]}))
    assert pd.read_csv(tmp_path / "t.csv").method.tolist() == ["a;'=1+1", "' =1", "all-local"]


def test_the_latex_table_compiles(compared, tmp_path):
    if not shutil.which("pdflatex"):
        pytest.skip("needs pdflatex")
    table = (compared.out / "table.tex").read_text()
    head = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    (tmp_path / "paper.tex").write_text(f"{head}\n{table}\n\\end{{document}}")
    done = subprocess.run(
        ["pdflatex", "-halt-on-error", "paper"], cwd=tmp_path, capture_output=True
    )
    assert done.returncode == 0, done.stdout


def test_processes_give_the_figures_of_one_and_dispatchers_get_their_own(cli):
    words = "compare --dispatcher rala,random --set forecast.utilisation=1 --seeds 2 --frames 6"
    words += " --devices 3 --json --jobs"
    one, two = (json.loads(cli(*words.split(), jobs).stdout) for jobs in (1, 2))
    assert one["table"] == two["table"]
    assert one["ranked_by"] == "fog.response_ms_mean"
    assert any("forecast.method=none" in note for note in one["notes"])


def test_one_seed_gives_no_interval_and_a_light_load_is_called_a_tie():
    light = {"tasks.repeat": 1, "energy.income_w": 1, "channel.airtime": 0.7}
    lone = edgerig.compare(policies="exact,all-local", seeds=1, frames=6, set=light, figures=MET)
    assert lone.table.low.isna().all()
    assert any("ties with exact" in note for note in lone.notes)


def test_on_a_recording_it_compares_what_ifs_over_stretches(tmp_path):
    run = edgerig.run(frames=45, clock="virtual", out=tmp_path / "a.db")
    asked = edgerig.compare(run.path, policies="all-local", jobs=1)
    assert (asked.summary["stretches"], asked.baseline) == ([0, 15, 30], "irao")
    assert asked.table["mean"][0] == run.summary[MET]
    assert asked.table.verdict[1] == "lower"


def test_a_stretch_counts_the_tasks_of_its_own_frames(tmp_path):
    run = edgerig.run(frames=20, clock="virtual", out=tmp_path / "a.db")
    tasks = run.tasks.query("frame >= 8 and deadline_us <= 20e6")
    met = (tasks.arrival_us + tasks.response_us <= tasks.deadline_us).fillna(False).mean()
    figures = metrics_between(run.path, 8)
    assert (figures["frames"], figures[MET]) == (12, pytest.approx(met))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"policies": "irao,exat"}, "did you mean 'exact'"),
        ({"policies": "irao,exact,IRAO"}, "named twice"),
        ({"seeds": "3,3"}, "one run as two"),
        ({"seeds": "many"}, "a count"),
        ({"baseline": "bees"}, "not among the methods"),
        ({"figures": "frames"}, "cannot rank"),
        ({"figures": "deadlines_met"}, "did you mean 'deadline_met_ratio'"),
    ],
)
def test_bad_input_is_refused_before_any_run(tmp_path, options, message):
    with pytest.raises(edgerig.InputError, match=message):
        edgerig.compare(out=tmp_path / "out", **options)
    assert not list(tmp_path.iterdir())


@pytest.mark.wall
@pytest.mark.linux
def test_a_lab_that_is_interrupted_and_resumed_ranks_as_the_virtual_clock(
    spawn, mosquitto, tmp_path, visit
):
    (tmp_path / "s.toml").write_text(
        "version = 1\nframe_s = 0.4\nframes = 8\ntasks.deadline_s = 1\n"
    )
    joining = "s.toml", "--broker", mosquitto.address
    for role, name in (("agent", "dev-0?"), ("agent", "dev-1?"), ("worker", "*")):
        spawn(role, *joining, "--emulate", "--stay", "--name", name)
    policies = f"all-local,{EXAMPLES}/policy.py:BestBargains,random"
    words = "compare", *joining, "--lab", "--policy", policies, "--blocks", 2, "--warm-up", 2
    first = spawn(*words, "--out", "lab", "--json")
    while not (third := list(tmp_path.glob("lab/turns/003-*.db"))):
        time.sleep(0.05)
        assert first.poll() is None, first.stderr.read()
    wait_for_frames(third[0], 2, first)
    first.send_signal(signal.SIGKILL)
    lab = summary_of(spawn(*words, "--out", "lab", "--json"))

    virtual = edgerig.compare(tmp_path / "s.toml", policies=policies, seeds=2, frames=10, jobs=1)
    assert lab["ranking"] == virtual.ranking
    assert (lab["intervals_over"], {row["samples"] for row in lab["table"]}) == ("blocks", {2})
    assert [turn["not_counted"] for turn in lab["turns"]][:4] == [
        None,
        None,
        "it was cut short",
        None,
    ]
    assert len(lab["turns"]) == 7

    page = drawn(visit, tmp_path / "lab")
    said = f"{page.inner_text('h1')}. {page.inner_text('#subtitle')}"
    assert said.startswith(f"{lab['verdict']['text']} Live fleet")
    assert "over 2 blocks" in said
    assert "8 frames of 0.4 s after 2 of warm-up" in said
    assert "was not counted: it was cut short" in page.inner_text("#notices")
    ranked = [name.partition(". ")[2] for name in column(page, "ranking", 1)]
    assert ranked == [name for place in virtual.ranking for name in place]
    met = pd.read_csv(tmp_path / "lab/runs.csv").groupby("method")[MET].mean()
    means = [float(text.split()[0]) for text in column(page, "ranking", 2)]
    assert means == pytest.approx((100 * met[ranked]).tolist(), abs=0.051)
    assert "over 2 blocks" in edgerig.plot(tmp_path / "lab").caption


def test_a_margin_that_is_only_rounding_adds_no_digits():
    assert shown(Value(-0.367713, 7e-16, 2), METRICS[MET], 1, "+") == "-36.8 ± 0.0"


def test_methods_that_lose_different_reports_to_a_weak_signal_are_still_compared():
    weak = {"frames": 8, "channel": {"weakest_dbm": -96, "strongest_dbm": -84, "airtime": 0.8}}
    found = edgerig.compare(weak, policies=["all-offload", "all-local"], seeds=1, jobs=1)
    assert not found.same_inputs
    assert found.runs["tasks.created"].nunique() == 1
    assert any("different reports" in note for note in found.notes)


def test_a_probe_that_differs_between_runs_is_refused(tmp_path):
    (tmp_path / "noisy.py").write_text(NOISY_PROBE)
    scenario = {"devices": 1, "frames": 2}
    scenario["device"] = [{"name": "dev-01", "probe": f"{tmp_path}/noisy.py:Noisy"}]
    with pytest.raises(edgerig.RunError, match="make your probe depend on its seed"):
        edgerig.compare(scenario, policies=["all-offload", "all-local"], seeds=1, jobs=1)


def test_a_comparison_too_short_for_any_deadline_says_so():
    found = edgerig.compare(policies=["all-offload", "all-local"], seeds=1, frames=1, jobs=1)
    assert any(note.startswith("No task fell due") for note in found.notes)


def test_seeds_in_which_no_device_is_heard_are_not_called_the_same_inputs(tmp_path):
    deaf = {"devices": 2, "frames": 4, "channel": {"weakest_dbm": -110, "strongest_dbm": -105}}
    policies = ["all-offload", "all-local"]
    found = edgerig.compare(deaf, policies=policies, seeds=2, jobs=1, out=tmp_path / "out")
    assert found.runs["drop_reasons.unheard"].equals(found.runs["tasks.created"])
    assert found.runs.workload_digest.isna().all()
    assert found.same_inputs  # within a seed
    assert not [note for note in found.notes if "inputs" in note]


@pytest.mark.parametrize(("arrivals", "one_world"), [("periodic", True), ("poisson", False)])
def test_seeds_are_one_world_only_if_their_unheard_tasks_agree_too(tmp_path, arrivals, one_world):
    kind = {"name": "job", "kernel": "work", "size_bytes": 100, "cycles": 1e6, "rate_hz": 20}
    scenario = {
        "devices": 2,
        "frames": 4,
        "channel": {"link": "shannon", "rssi_trace": str(tmp_path / "rssi.csv")},
        "device": [{"name": "dev-01", "weight": 1}],
        "task_kind": [kind | {"devices": "dev-02", "arrivals": arrivals}],
        "fault": [{"kind": "crash", "target": "dev-02"}],
    }
    (tmp_path / "rssi.csv").write_text("device,time_s,duration_s,rssi_dbm\na,0,100,-50\n")
    found = edgerig.compare(scenario, policies=["all-offload", "all-local"], seeds=3, jobs=1)
    assert found.runs.workload_digest.nunique() == 1
    assert any("met the same inputs" in note for note in found.notes) == one_world


def test_the_caption_and_notes_name_access_points_and_the_faults_that_happened(tmp_path, capsys):
    scenario = {
        "devices": 2,
        "frames": 6,
        "mobility": {"model": "waypoint"},
        "access_point": [{"name": "a", "x_m": 0, "y_m": 0}, {"name": "b", "x_m": 9, "y_m": 0}],
        "fault": [
            {"kind": "lose", "target": "dev-0[a1]", "at_s": 1, "for_s": 2},
            {"kind": "slow", "at_s": 4, "for_s": 60},
            {"kind": "crash", "at_s": 6},
        ],
    }
    policies = ["all-offload", "all-local"]
    found = edgerig.compare(scenario, policies=policies, seeds=2, jobs=1, out=tmp_path / "out")
    assert (
        "2 access points, waypoint mobility, 2 staged faults."
        in (found.out / "table.tex").read_text()
    )
    show_in_terminal(found)
    said = " ".join(capsys.readouterr().out.split())
    assert "dev-0[a1] lost 100% of messages (1 to 3 s)" in said
    assert "all members ran 4 times slower (4 s to the end)." in said
    assert "The crash fault at 6 s is past the run's end" in said
    missed = found.runs.groupby("method").missed_grants.sum()
    assert f"Over all runs of each method, a device missed its grant {missed.min()} " in said
