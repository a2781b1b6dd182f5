"""The figure that compare and sweep write beside their tables."""

from pathlib import Path

import pandas as pd

from edgerig.experiments.figures.choices import COLUMN_WIDTH_IN
from edgerig.experiments.figures.labels import Labels
from edgerig.experiments.figures.runs import from_tables
from edgerig_protocol.errors import InputError


def write_default_figure(
    drafts: Path, path: Path, table: pd.DataFrame, means: pd.DataFrame | None = None
) -> list[str]:
    """Lines if a number was swept, and otherwise bars. Returns what the user should be told.

    Results that make no figure, such as too many lines, are no error: the tables must be kept.
    """
    from edgerig.experiments.figures import paper
    from edgerig.experiments.figures.means import bars, lines, swept_number

    try:
        runs = from_tables(table, means)
        metrics = runs.metrics([])
        with paper.paper_style():
            if swept_number(runs):
                figure = lines(runs, metrics, None, Labels(), COLUMN_WIDTH_IN)
            else:
                figure = bars(runs, metrics, Labels(), COLUMN_WIDTH_IN)
    except InputError as error:
        path.unlink(missing_ok=True)  # an earlier one would not fit the new tables
        return [f"No figure was drawn. Try `edgerig plot`: {error}."]
    figure.write(drafts / path.name)
    return [note for note in figure.notes if note not in runs.all_notes()]
