"""The files that go in a paper, and what drawing them leaves alone."""

import json
import re
import shutil
import subprocess
import sys

import matplotlib
import pandas as pd
import pytest
from matplotlib import font_manager
from matplotlib.text import Text
from typer.testing import CliRunner

import edgerig
from edgerig.cli import app
from edgerig.experiments.figures.default_figure import write_default_figure
from edgerig.experiments.figures.files import read_runs

PAPER = r"""\pdfobjcompresslevel=0 \documentclass[twocolumn]{article}\usepackage{graphicx}
\begin{document} Text. %s \end{document}"""
FIGURE = r"\begin{figure}\includegraphics[width=\columnwidth]{%s}\caption{A}\end{figure}"


def has_only_embedded_truetype(pdf):
    descriptors = pdf.count(b"/Type /FontDescriptor")
    return b"/Type3" not in pdf and pdf.count(b"/FontFile2") == descriptors > 0


@pytest.fixture(scope="module")
def pdfs(compared, swept, recorded, tmp_path_factory):
    """The two that compare and sweep wrote, and two more."""
    folder = tmp_path_factory.mktemp("paper")
    shutil.copy(compared.out / "figure.pdf", folder / "bars.pdf")
    shutil.copy(swept.figure, folder / "lines.pdf")
    for kind in ("cdf", "timeline"):
        edgerig.plot(*recorded.values(), kind=kind, out=folder / f"{kind}.pdf")
    return [folder / f"{kind}.pdf" for kind in ("bars", "lines", "cdf", "timeline")]


def test_every_kind_is_one_column_wide_with_its_fonts_embedded(pdfs):
    for pdf in (path.read_bytes() for path in pdfs):
        assert has_only_embedded_truetype(pdf)
        assert float(re.search(rb"/MediaBox \[ 0 0 ([\d.]+)", pdf)[1]) == pytest.approx(3.3 * 72)


def test_the_figures_compile_into_a_two_column_paper(pdfs):
    if not shutil.which("pdflatex"):
        pytest.skip("needs pdflatex")
    folder = pdfs[0].parent
    (folder / "paper.tex").write_text(PAPER % "".join(FIGURE % path.name for path in pdfs))
    done = subprocess.run(["pdflatex", "-halt-on-error", "paper"], cwd=folder, capture_output=True)
    assert done.returncode == 0, done.stdout
    assert not re.search(b"Overfull|Warning", done.stdout, re.IGNORECASE)
    paper = (folder / "paper.pdf").read_bytes()
    assert (paper.count(b"/Subtype /Form\n/FormType"), b"/Type3" in paper) == (4, False)


def test_the_users_settings_neither_change_nor_reach_the_figure(swept, tmp_path):
    with matplotlib.rc_context({"pdf.fonttype": 3, "text.usetex": True, "font.size": 30}):
        before = dict(matplotlib.rcParams.copy().items())
        edgerig.plot(swept).savefig(tmp_path / "a.pdf", metadata={"CreationDate": None})
        assert dict(matplotlib.rcParams.copy().items()) == before
    assert (tmp_path / "a.pdf").read_bytes() == swept.figure.read_bytes()


def test_matplotlib_loads_only_for_a_figure_and_pyplot_never(swept):
    script = f"""
import sys, edgerig, edgerig.cli
edgerig.plot, edgerig.sweep, edgerig.compare
assert "matplotlib" not in sys.modules
edgerig.plot({str(swept.out)!r})._repr_png_()
assert "matplotlib.pyplot" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_twelve_long_labels_stay_text_fit_the_page_and_differ_in_grey():
    labels = [f"_$\\bad{n}$ 100% a_method_with_a_very_long_name Ωж" for n in range(12)]
    rows = [(label, x, 0, x + n) for n, label in enumerate(labels) for x in (1, 2)]
    table = pd.DataFrame(rows, columns=["policy", "devices", "seed", "energy_j"])
    for kind in ("bars", "lines"):
        figure = edgerig.plot(table, kind=kind, only="devices=1" if kind == "bars" else None)
        figure.canvas.draw()  # a formula would raise at \bad
        texts = [text for text in figure.findobj(Text) if "bad" in text.get_text()]
        assert {"".join(t.get_text().split()) for t in texts} == {
            "".join(label.split()) for label in labels
        }
        for text in filter(Text.get_visible, texts):
            assert all(figure.bbox.contains(*xy) for xy in text.get_window_extent().corners())
    assert len({line.get_marker() for line in figure.axes[0].lines}) == 12


def test_a_letter_comes_from_an_installed_font_or_is_named_as_missing(swept, monkeypatch):
    stix = font_manager.findfont("STIXGeneral")
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: [stix])
    with pytest.warns(UserWarning, match="No installed font has 贪,"):
        figure = edgerig.plot(swept, labels={"random": "𝒜", "all-local": "贪"})
    assert figure.legends[0].get_texts()[0].get_fontfamily() == ["DejaVu Sans", "STIXGeneral"]


@pytest.mark.parametrize(("name", "start"), [("a.svg", b"<?xml"), ("a.PNG", b"\x89PNG")])
def test_the_command_writes_once_and_takes_names_that_hold_an_equals_sign(
    compared, tmp_path, name, start
):
    words = ["plot", str(compared.out), "--label", "=Жадный $5, $6=V=20", "--json"]
    words += ["--out", str(tmp_path / name)]
    assert json.loads(CliRunner().invoke(app, words).stdout)["kind"] == "bars"
    written = (tmp_path / name).read_bytes()
    assert written.startswith(start)
    assert name != "a.svg" or b"<!-- V=20 -->" in written
    assert "--force" in str(CliRunner().invoke(app, words).exception)


def test_results_that_make_no_figure_are_no_error_and_leave_no_old_one(tmp_path):
    (tmp_path / "old.pdf").touch()
    table = pd.DataFrame({"policy": [f"p{n}" for n in range(41)], "seed": 0, "energy_j": 1.0})
    (note,) = write_default_figure(tmp_path / "drafts", tmp_path / "old.pdf", table)
    assert "41 bars" in note
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ("compare", {"kind": "pie"}, "choose from bars"),
        ("compare", {"kind": "cdf"}, "needs recordings"),
        ("compare", {"kind": "lines"}, "table of a sweep"),
        ("compare", {"metric": "deadline_met_rate"}, "did you mean 'deadline_met_ratio'"),
        ("compare", {"metric": "accuracy"}, "no run has a value"),
        ("compare", {"metric": "deadline_met_gap"}, "with --bound"),
        ("compare", {"metric": "policy"}, "no number"),
        ("compare", {"labels": ["irao=A"]}, "names nothing"),
        ("compare", {"labels": {"NA": "_50% λ"}}, "two methods have the label"),
        ("compare", {"out": "a.jpg"}, r"\.pdf, \.svg, \.png"),
        ("compare", {"width_in": float("nan")}, "inches"),
        ("sweep", {"x": "devices"}, "policy, tasks.deadline_s"),
        ("sweep", {"only": "irao"}, "choose from random"),
        ("run", {"kind": "timeline", "metric": "fairness"}, "cannot show fairness"),
        ("run", {"task_kind": "video"}, "the kinds are"),
        ("twice", {}, "given twice"),
        ("both", {}, "not both"),
        ("page", {}, "does not have the columns"),
        ("pdf", {}, "give a recording"),
        ("missing", {}, "does not exist"),
    ],
)
def test_bad_input_is_refused_and_writes_nothing(
    compared, swept, recorded, tmp_path, monkeypatch, source, options, message
):
    monkeypatch.chdir(tmp_path)
    run = recorded["random", 0]
    sources = {"compare": compared.out, "sweep": swept.out, "run": run, "twice": [run, run.path]}
    sources |= {"both": [run, swept], "page": compared.out / "table.tex", "pdf": swept.figure}
    with pytest.raises(edgerig.InputError, match=message):
        edgerig.plot(sources.get(source, "none.db"), **{"out": "a.pdf"} | options)
    assert not list(tmp_path.iterdir())


SWEPT = [
    ["frame_s", "seed", "energy_j"],
    ["0.5", "0", "1.5"],
    ["0.5", "1", "2.5"],
    ["2", "0", "1234.5"],
    ["2", "1", "n/a"],
]


@pytest.mark.parametrize(
    "saved",
    [
        lambda rows: [",".join(row) for row in rows],
        lambda rows: [";".join(row).replace(".", ",") for row in rows],
        lambda rows: ["My sweep", "", *("\t".join(row) for row in rows), "\t\t"],
        lambda rows: [", ".join(row) for row in rows],
        lambda rows: [",".join([str(n or ""), *row]) for n, row in enumerate(rows)],
        lambda rows: [",".join(row).replace("0.5", "5.0E-01").upper() for row in rows],
    ],
    ids=["plain", "decimal commas", "a title and tabs", "spaces", "row numbers", "capitals"],
)
def test_a_sweep_that_was_saved_again_gives_the_same_means(saved, tmp_path):
    (tmp_path / "s.csv").write_text("\n".join(saved(SWEPT)), encoding="utf-8-sig")
    runs = read_runs(tmp_path / "s.csv")
    (metric,) = runs.metrics(["energy_j"])
    means = {point: runs.value(point, metric).mean for point in runs.points}
    assert means == {("0.5",): 2, ("2",): 1234.5}


def test_a_number_that_may_be_two_is_refused_with_advice_that_plot_can_follow(tmp_path):
    (tmp_path / "s.csv").write_text('devices,seed,energy_j\n4,0,"1,234"\n', encoding="utf-8")
    with pytest.raises(edgerig.InputError, match=r"line 2: '1,234' may be [^-]*decimal points"):
        read_runs(tmp_path / "s.csv")
