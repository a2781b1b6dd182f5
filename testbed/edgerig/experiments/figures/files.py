"""Reads back the CSV files that compare and sweep wrote."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from edgerig.analysis.spreadsheets import original_text
from edgerig.experiments.figures.labels import METHOD_KEYS
from edgerig.experiments.figures.runs import MEANS_COLUMNS, Runs, from_tables, key_columns
from edgerig.experiments.outputs import RUNS, TABLE
from edgerig.experiments.sweeping import timings_path
from edgerig_datasets.tables.column import Column, Floats
from edgerig_datasets.tables.table import read_table
from edgerig_protocol.errors import InputError

_WANTED = "give a recording, the folder that compare wrote, or the table that sweep wrote"
_NEVER_SWEPT = ("status", "deadline_met_ratio")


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
    """Also as a spreadsheet saved it again. Names stay as they were written, even NA or 007."""
    try:
        table = read_table(path)
    except InputError as error:
        raise InputError(f"{_without_option(error)}; {_WANTED}") from None
    columns = table.columns
    if not {"seed", "mean"}.isdisjoint(it.name.lower() for it in columns if not it.name.islower()):
        columns = [replace(it, name=it.name.lower()) for it in columns]
    header = [column.name for column in columns]
    of_means = MEANS_COLUMNS.issubset(header)
    keys = ["method"] if of_means else key_columns(header)
    if keys is None or (means and not of_means):
        raise InputError(
            f"{path} does not have the columns that compare or sweep wrote, such as seed; {_WANTED}"
        )
    if misplaced := [key for key in keys if key in _NEVER_SWEPT]:
        raise InputError(
            f"{path}: only swept keys may stand before {header[len(keys)]}; move {misplaced[0]} "
            "and the other results after it"
        )
    table.require_whole_rows()
    numeric = ("mean", "low", "high", "samples") if of_means else [header[len(keys)]]
    found = {}
    for column in columns:
        if column.name in found:
            raise column.error(f"there are two columns {column.name!r}; keep one")
        if column.name:  # one with no name is the row numbers that pandas or R added
            read = _names if column.name in keys else _values
            found[column.name] = read(column)
        if column.name in numeric:
            numbers = column.missing() | ~np.isnan(_numbers(column))
            column.require(numbers, f"{column.name} must be a number")
    return pd.DataFrame(found)


def _names(column: Column) -> list[str]:
    """A swept 0,5 or 5.0E-01 is 0.5."""
    names = [original_text(cell) for cell in column.texts()]
    if column.name in METHOD_KEYS or not any(re.search(r"[,E]|[^ -~]", it) for it in names):
        return names
    return [
        name if np.isnan(number) else str(number)
        for name, number in zip(names, _numbers(column), strict=True)
    ]


def _values(column: Column) -> list[Any]:
    """Text stays text, so that it is refused if it is drawn, and never taken for no value."""
    if column.name.endswith("_digest"):
        return [cell or None for cell in column.cells]
    return [
        None if missing else cell if np.isnan(it) else int(it) if it.is_integer() else it
        for cell, it, missing in zip(column.cells, _numbers(column), column.missing(), strict=True)
    ]


def _numbers(column: Column) -> Floats:
    try:
        return column.numbers()
    except InputError as error:
        raise InputError(
            f"{_without_option(error)}; save the table with decimal points and no thousands marks"
        ) from None


def _without_option(error: InputError) -> str:
    """The table reader may advise --decimal, which plot does not have."""
    return re.sub(r"(;|, or) pass --decimal.*", "", str(error))
