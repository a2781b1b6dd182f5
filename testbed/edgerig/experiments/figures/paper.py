"""How every figure looks: its size, fonts, lines and legend.

Nothing here uses pyplot, and settings hold only while a figure is built, drawn or saved. So the
user's backend and rcParams stay as they are, and they do not change the figure either.
"""

import io
import math
import textwrap
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from matplotlib import rcParams, style
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backend_bases import RendererBase
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import FuncFormatter, NullFormatter

from edgerig.experiments.figures.fonts import FAMILY, families_for
from edgerig_protocol.errors import InputError

PANEL_HEIGHT_IN = 1.9
LINE_HEIGHT_IN = 0.13  # of text
LETTERS_PER_IN = 14
MOST_LINES = 12

_LEAST_PANEL_WIDTH_IN = 3
# Okabe and Ito's colours. Dashes and markers differ too, for print in grey.
_COLOURS = ("#0072b2", "#d55e00", "#000000", "#009e73", "#cc79a7", "#e69f00")
_DASHES = ("-", (0, (4, 1.5)), (0, (1, 1)), (0, (5, 1.2, 1, 1.2)), (0, (2, 2)))
_MARKERS = "os^Dv<>pXP*h"
_SETTINGS: dict[str, Any] = {
    "font.family": FAMILY,
    "font.size": 8,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "legend.fontsize": 7,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e2e2e2",
    "grid.linewidth": 0.5,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "lines.linewidth": 1.1,
    "lines.markersize": 3.8,
    "lines.markeredgewidth": 0.8,
    "pdf.fonttype": 42,  # TrueType: publishers refuse Matplotlib's default, Type 3
    "ps.fonttype": 42,
    "svg.hashsalt": "edgerig",
    "savefig.dpi": 300,
}
_NO_DATE = {".pdf": {"CreationDate": None}, ".svg": {"Date": None}}  # the same data, the same file


@contextmanager
def paper_style(**more: Any) -> Iterator[None]:
    with style.context(["default", _SETTINGS, more]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # `finish` says it once
        yield


class PaperFigure(Figure):
    """A Matplotlib figure that keeps its style and embedded fonts when the user saves it."""

    kind = ""
    caption = ""  # what the marks mean
    notes: Sequence[str] = ()  # what a reader must know before trusting it

    def draw(self, renderer: RendererBase) -> None:
        # By now a file is open, and its fonts must stay of one type.
        types = {"pdf.fonttype": rcParams["pdf.fonttype"], "ps.fonttype": rcParams["ps.fonttype"]}
        with paper_style(**types):
            super().draw(renderer)

    def savefig(self, fname: Any, **options: Any) -> None:
        many_pages = hasattr(fname, "get_pagecount")  # a PdfPages embeds its fonts when it closes
        with paper_style(**{"pdf.fonttype": rcParams["pdf.fonttype"]} if many_pages else {}):
            super().savefig(fname, **options)

    def write(self, path: Path) -> None:
        self.savefig(path, metadata=_NO_DATE.get(path.suffix.lower()))

    def _repr_png_(self) -> bytes:
        """A notebook shows it, although pyplot is not loaded."""
        self.savefig(picture := io.BytesIO(), format="png", dpi=150)
        return picture.getvalue()


def new_figure(width_in: float, height_in: float) -> PaperFigure:
    figure = PaperFigure(figsize=(width_in, height_in), layout="constrained")
    FigureCanvasAgg(figure)
    return figure


def panels(count: int, width_in: float, height_in: float) -> tuple[PaperFigure, list[Axes]]:
    """Side by side where there is room. `height_in` is that of one panel."""
    columns = panel_columns(count, width_in)
    rows = math.ceil(count / columns)
    figure = new_figure(width_in, rows * height_in)
    return figure, [figure.add_subplot(rows, columns, index + 1) for index in range(count)]


def panel_columns(count: int, width_in: float) -> int:
    return max(1, min(count, int(width_in // _LEAST_PANEL_WIDTH_IN)))


def line_styles(count: int) -> list[dict[str, Any]]:
    if count > MOST_LINES:
        raise InputError(
            f"{count} lines cannot be told apart in one figure; choose up to {MOST_LINES} with "
            "--only"
        )
    colours = [_COLOURS[index % len(_COLOURS)] for index in range(count)]
    return [
        {
            "color": colour,
            "linestyle": _DASHES[index % len(_DASHES)],
            "marker": _MARKERS[index],
            "markerfacecolor": "white" if index % 2 else colour,
        }
        for index, colour in enumerate(colours)
    ]


def wrapped(text: str, letters: float) -> str:
    return textwrap.fill(text, max(8, int(letters)), break_on_hyphens=False)


def label_y(axes: Axes, heading: str) -> None:
    axes.set_ylabel(wrapped(heading, 0.9 * PANEL_HEIGHT_IN * LETTERS_PER_IN))
    axes.grid(axis="y")
    plain_numbers(axes.yaxis)


def plain_numbers(axis: Axis) -> None:
    """With no offset or power of ten in a corner, where a reader would miss it."""
    axis.set_major_formatter(FuncFormatter(_plain))
    axis.set_minor_formatter(NullFormatter())


def add_legend(figure: PaperFigure, entries: Mapping[str, Artist]) -> None:
    """Above the panels, in as many columns as fit. The figure grows to hold it."""
    width_in, height_in = figure.get_size_inches()
    names = [wrapped(name, (width_in - 0.4) * LETTERS_PER_IN) for name in entries]
    spacing = {"handlelength": 2.8, "columnspacing": 1.2, "labelspacing": 0.3, "borderpad": 0}
    for columns in range(len(names), 0, -1):
        legend = figure.legend(
            entries.values(),
            names,
            loc="outside upper center",
            ncols=columns,
            frameon=False,
            **spacing,
        )
        _as_text(legend)
        box = legend.get_window_extent()
        if box.width / figure.dpi < width_in - 0.1 or columns == 1:
            break
        legend.remove()
    figure.set_size_inches(width_in, height_in + box.height / figure.dpi + 0.08)


def finish(figure: PaperFigure, caption: str, notes: Sequence[str]) -> PaperFigure:
    figure.caption, figure.notes = caption, list(notes)
    if missing := _as_text(figure):
        note = f"No installed font has {missing}, so the figure shows boxes; install one that does."
        figure.notes.append(note)
    return figure


def _as_text(artist: Artist) -> str:
    """Keep a `$` from starting a formula, and find fonts. Returns the letters that have none."""
    missing: set[str] = set()
    for text in artist.findobj(Text):
        if "$" in text.get_text():
            text.set_parse_math(False)
        if not text.get_text().isascii():
            families, lacking = families_for(text.get_text())
            text.set_fontfamily(families)
            missing.update(lacking)
    return "".join(sorted(missing))


def _plain(value: float, _: object) -> str:
    return f"{round(value, 12):z,.10g}".replace("-", "−")
