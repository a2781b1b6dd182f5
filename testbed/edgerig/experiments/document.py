"""What an experiment has to show, as plain data. `pages.writer` draws it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import pandas as pd


@dataclass(frozen=True)
class Series:
    name: str
    x: Sequence[Any]
    y: Sequence[Any]
    style: Literal["line", "dashed", "points", "dots", "bars"] = "line"
    y_margins: Sequence[float | None] = ()  # half the 95 % intervals
    x_margins: Sequence[float | None] = ()


@dataclass(frozen=True)
class Chart:
    title: str
    x_title: str
    y_title: str
    series: Sequence[Series]
    y_format: str = ""  # such as ".1%"
    log_y: bool = False
    y_names: Sequence[str] = ()  # for y = 0, 1, 2, ..., from the top down


@dataclass(frozen=True)
class Document:
    title: str
    introduction: str
    sections: Mapping[str, pd.DataFrame | Sequence[Chart]]  # by heading; a table holds text
    notes: Sequence[str] = ()
