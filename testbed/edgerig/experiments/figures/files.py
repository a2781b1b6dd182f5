"""Reads back the CSV files that compare and sweep wrote."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from edgerig.analysis.spreadsheets import original_text
from edgerig.experiments.figures.runs import MEANS_COLUMNS, Runs, from_tables, key_columns
from edgerig.experiments.outputs import RUNS, TABLE
from edgerig.experiments.sweeping import timings_path
from edgerig_protocol.errors import InputError

_WANTED = "give a recording, the folder that compare wrote, or the table that sweep wrote"


def read_runs(path: Path) -> Runs:
    if path.is_dir():
        if not (path / TABLE).exists():
            raise InputError(f"the folder {path} has no {TABLE}; {_WANTED}")
        runs = _read(path / RUNS) if (path / RUNS).exists() else None
        found = from_tables(runs, _read(path / TABLE, means=True))
        return replace(found, files=[path / TABLE, path / RUNS])
    table = _read(path)
    if MEANS_COLUMNS.issubset(table.columns):
        return replace(from_tables(None, table), files=[path])
    if timings_path(path).is_file():
        table = with_timings(table, _read(timings_path(path)))
    return replace(from_tables(table), files=[path, timings_path(path)])


def with_timings(table: pd.DataFrame, timings: pd.DataFrame) -> pd.DataFrame:
    """By key and seed, since the user may have sorted the table or removed rows."""
    shared = [column for column in timings.columns if column in table.columns]
    return table.merge(timings, how="left", on=shared) if "seed" in shared else table


def _read(path: Path, means: bool = False) -> pd.DataFrame:
    """Names stay as they were written, even NA or 007."""
    try:
        columns = pd.read_csv(path, nrows=0).columns
        names = ["method"] if MEANS_COLUMNS.issubset(columns) else key_columns(columns)
        if names is None or (means and not MEANS_COLUMNS.issubset(columns)):
            raise InputError(
                f"{path} does not have the columns that compare or sweep wrote, with commas "
                f"between them; {_WANTED}"
            )
        numbers = dict.fromkeys(("mean", "low", "high"), float) if "figure" in columns else {}
        return pd.read_csv(
            path,
            converters=dict.fromkeys(names, original_text),
            dtype=numbers,
            keep_default_na=False,
            na_values=[""],
        )
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}; {_WANTED}") from None
    except InputError:
        raise
    except ValueError as error:
        raise InputError(f"cannot read {path} as CSV in UTF-8 ({error}); {_WANTED}") from None
