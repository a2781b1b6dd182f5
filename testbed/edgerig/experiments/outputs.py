"""The files that a comparison leaves in its folder."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from edgerig.experiments.comparison import Comparison
from edgerig.experiments.comparison_page import comparison_page
from edgerig.experiments.document import Document
from edgerig.experiments.figures.default_figure import write_default_figure
from edgerig.experiments.latex import latex_table
from edgerig.experiments.sheets import write_csv
from edgerig_protocol.errors import InputError
from edgerig_protocol.outputs import new_files

FILES = "table.csv", "table.tex", "runs.csv", "plots.html", "figure.pdf"
TABLE, LATEX, RUNS, PLOTS, FIGURE = FILES
PageWriter = Callable[[Path, Document], None]


def new_folder(out: Path, force: bool, inputs: Sequence[Path]) -> AbstractContextManager[Path]:
    """Claim the files, and give the folder of drafts that `write_folder` fills."""
    if out.is_file() or (out.suffix in (".csv", ".tex", ".html", ".db") and not out.is_dir()):
        raise InputError(f"--out {out}: give a folder, which gets {', '.join(FILES)}")
    return new_files(out, FILES, force, inputs)


def write_folder(drafts: Path, out: Path, comparison: Comparison, write_page: PageWriter) -> None:
    write_csv(drafts / TABLE, comparison.table)
    write_csv(drafts / RUNS, comparison.runs)
    (drafts / LATEX).write_text(latex_table(comparison), encoding="utf-8")
    write_page(drafts / PLOTS, comparison_page(comparison))
    notes = write_default_figure(drafts, out / FIGURE, comparison.runs, comparison.table)
    comparison.remarks = [*comparison.remarks, *notes]
