"""`edgerig plot`: a figure for a paper."""

import warnings
from pathlib import Path
from typing import Annotated, cast

import typer

from edgerig.cli.terminal import AsJson, Force, print_result
from edgerig.experiments.figures.choices import COLUMN_WIDTH_IN, KINDS, Kind

app = typer.Typer()


@app.command(epilog="Example: edgerig plot a.db b.db --kind cdf --label irao=IRAO --out cdf.pdf")
def plot(
    sources: Annotated[
        list[Path],
        typer.Argument(
            metavar="SOURCE...", help="Recordings, the folder of a compare, or a sweep's table."
        ),
    ],
    out: Annotated[Path, typer.Option(metavar="X.pdf", help="The figure: .pdf, .svg or .png.")],
    kind: Annotated[
        str | None,
        typer.Option(
            metavar="|".join(KINDS),
            help="[default: cdf for recordings, lines if a number was swept, or else bars]",
        ),
    ] = None,
    metrics: Annotated[
        list[str] | None,
        typer.Option(
            "--metric", metavar="KEY,KEY", help="A panel for each. [default: the one that ranks]"
        ),
    ] = None,
    x: Annotated[
        str | None,
        typer.Option(metavar="KEY", help="lines: the swept key. [default: the first number]"),
    ] = None,
    labels: Annotated[
        list[str] | None,
        typer.Option(
            "--label",
            metavar="NAME=LABEL",
            help="Your own words for a method, a key or a metric. May be repeated.",
        ),
    ] = None,
    only: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME,NAME", help="Only these methods, or only this KEY=VALUE."),
    ] = None,
    task_kind: Annotated[
        str | None, typer.Option(metavar="NAME", help="cdf: only the tasks of this kind.")
    ] = None,
    width_in: Annotated[
        float, typer.Option(metavar="INCHES", help="Give 7 for both columns of a page.")
    ] = COLUMN_WIDTH_IN,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Draw a figure for a paper: one column wide, with embedded fonts, and legible in grey."""
    from edgerig.experiments.figures import api

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module=__name__)  # the notes, which are printed below
        figure = api.plot(
            sources,
            kind=cast(Kind | None, kind),
            metric=metrics,
            x=x,
            labels=labels,
            only=only,
            task_kind=task_kind,
            width_in=width_in,
            out=out,
            force=force,
        )
    height_in = round(figure.get_figheight(), 2)
    facts = {"out": str(out), "kind": figure.kind, "width_in": width_in, "height_in": height_in}
    lines = [f"Wrote {out}, {width_in:g} by {height_in:g} inches.", figure.caption]
    lines += [f"! {note}" for note in figure.notes]
    words = {"caption": figure.caption, "notes": figure.notes}
    print_result(as_json, facts | words, "\n".join(lines))
