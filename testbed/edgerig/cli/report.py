"""`edgerig report`: a recording as one HTML file."""

import re
from pathlib import Path
from typing import Annotated

import typer

from edgerig.cli import options
from edgerig.cli.terminal import AsJson, Force, print_result
from edgerig_protocol.errors import InputError

app = typer.Typer()


@app.command(epilog="Example: edgerig report runs/first.db --out report.html")
def report(
    recording: options.RecordingFile,
    out: Annotated[
        Path | None, typer.Option(metavar="X.html", help="The page to write. [default: RUN.html]")
    ] = None,
    frames: Annotated[
        str | None,
        typer.Option(
            metavar="FIRST:LAST",
            help="Only these frames, as in 100:199, or 10: to leave out a warm-up. [default: all]",
        ),
    ] = None,
    bound: Annotated[
        bool, typer.Option("--bound", help="Add the most deadlines that any schedule could meet.")
    ] = False,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Write a run's metrics and charts as one HTML page that works offline."""
    from edgerig.pages.report.page import write_report

    out = out or recording.parent / f"{recording.stem}.html"
    shown = write_report(recording, out, None if frames is None else _span(frames), force, bound)
    size_bytes = out.stat().st_size
    facts = {"report": str(out), "frames": len(shown), "size_bytes": size_bytes}
    print_result(as_json, facts, f"Wrote {out} ({size_bytes / 1e6:.1f} MB). Open it in a browser.")


def _span(text: str) -> slice:
    if not (match := re.fullmatch(r"\s*(\d{0,12})\s*:\s*(\d{0,12})\s*", text)):
        raise InputError(f"--frames {text!r}: give the first and the last frame, as in 100:199")
    first, last = match.groups()
    return slice(int(first or 0), int(last) + 1 if last else None)
