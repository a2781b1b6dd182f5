"""`edgerig data`: look at the Intel lab data, download it, and import a user's traces."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from edgerig.cli.terminal import AsJson, Force, err, print_result
from edgerig_datasets.importing.request import ImportRequest, Quantity
from edgerig_datasets.tables.conventions import DateOrder, DecimalMark
from edgerig_protocol.outputs import new_file
from edgerig_protocol.systems import quoted

app = typer.Typer(
    help="Download or inspect sensor data, and import logs of RSSI, power, requests or positions.",
    epilog="Example: edgerig data inspect data.txt.gz",
    no_args_is_help=True,
)

File = Annotated[Path, typer.Argument(metavar="FILE", help="The file to read.")]


@app.command(epilog="Example: edgerig data inspect data.txt.gz")
def inspect(file: File, as_json: AsJson = False) -> None:
    """Say what a file of Intel lab data holds, and which lines a run leaves out."""
    from edgerig_datasets.intel import read_intel

    content = read_intel(file)
    workload = content.workload
    facts = {
        "lines": content.lines,
        "used": content.used,
        "skipped": content.skipped,
        "motes": len(workload.motes),
        "first": content.first.isoformat(timespec="seconds"),
        "last": content.last.isoformat(timespec="seconds"),
        "longest_silence_s": round(content.longest_silence_s, 3),
        "mote_readings_per_s": content.used / len(workload.motes) / workload.duration_s,
        "missing": content.missing,
        "mean": content.mean,
        "flagged": content.flagged,
    }
    fleet = f"--devices {len(workload.motes)}"
    _report(facts, as_json, f"Next: edgerig run --data {quoted(file)} {fleet}")


@app.command(epilog="Example: edgerig data fetch")
def fetch(
    url: Annotated[str | None, typer.Option(help="Download from this mirror.")] = None,
    cache: Annotated[
        Path | None, typer.Option("--dir", help="Where to keep it. [default: your cache]")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Download it again.")] = False,
    as_json: AsJson = False,
) -> None:
    """Download the Intel Berkeley Research Lab data once, and check its content."""
    from edgerig_datasets.fetch import FULL_LINES, HOME_URL, fetch_intel

    with err.status("Fetching and checking the Intel lab data"):
        fetched = fetch_intel(HOME_URL if url is None else url, cache, force)
    facts = {
        "path": str(fetched.path),
        "cached": fetched.cached,
        "lines": fetched.content.lines,
        "used": fetched.content.used,
        "motes": len(fetched.content.workload.motes),
        "whole_data_set": fetched.content.lines >= FULL_LINES,
        "credit": "P. Bodik, W. Hong, C. Guestrin, S. Madden, M. Paskin and R. Thibaux",
    }
    _report(facts, as_json, f"Next: edgerig run --data {quoted(fetched.path)}")


def _column(help: str) -> Any:
    return typer.Option(metavar="COL", help=help)


@app.command(
    "import",
    epilog='Example: edgerig data import log.csv --quantity power_w --value "Power (mW)" '
    "--out trace.csv",
)
def import_trace(
    file: File,
    quantity: Annotated[Quantity, typer.Option(case_sensitive=False, help="What was logged.")],
    output: Annotated[Path, typer.Option("--out", metavar="TRACE.csv", help="The file to write.")],
    value: Annotated[
        str, _column("The column of values, or their label. For arrivals, the sizes, if any.")
    ] = "",
    time: Annotated[list[str] | None, _column("The time column. May be repeated.")] = None,
    device: Annotated[str | None, _column("The column of device names.")] = None,
    x: Annotated[str | None, _column("For a position: the column of x.")] = None,
    y: Annotated[str | None, _column("The column of y.")] = None,
    latitude: Annotated[str | None, _column("For a position in degrees.")] = None,
    longitude: Annotated[str | None, _column("Goes with --latitude.")] = None,
    unit: Annotated[str | None, typer.Option(help="The unit, such as dBm, mW, kB or ft.")] = None,
    volts: Annotated[
        str | None,
        typer.Option(
            metavar="V|COL", help="Turns a current into power: 3.3, a column's name, or col2."
        ),
    ] = None,
    time_unit: Annotated[str | None, typer.Option(help="ns, us, ms, s, min, h, d or hhmm.")] = None,
    date_order: Annotated[
        DateOrder | None, typer.Option(case_sensitive=False, help="How to read 01/02/2024.")
    ] = None,
    decimal: Annotated[DecimalMark | None, typer.Option(help="The decimal mark in 1,234.")] = None,
    step_s: Annotated[
        float | None, typer.Option(help="Row spacing, in a log with no times.")
    ] = None,
    max_gap_s: Annotated[
        float | None, typer.Option(help="A longer step is a gap. [default: 5 median steps]")
    ] = None,
    area_m2: Annotated[float | None, typer.Option(help="Solar panel area, for W/m^2.")] = None,
    efficiency: Annotated[float | None, typer.Option(help="Panel efficiency, 0 to 1.")] = None,
    negate: Annotated[bool, typer.Option("--negate", help="Change the values' sign.")] = False,
    skip_lines: Annotated[int, typer.Option(min=0, help="Lines to ignore at the top.")] = 0,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Turn a log of RSSI, power, harvest, requests or positions into a trace for scenarios.

    COL is a column's name, or its number from 1.
    """
    from edgerig_datasets.importing.arrivals import import_arrivals
    from edgerig_datasets.importing.positions import import_positions
    from edgerig_datasets.importing.readings import import_log
    from edgerig_datasets.traces import write_traces

    request = ImportRequest(
        quantity=quantity,
        value=value,
        time=tuple(time or ()),
        device=device,
        x=x,
        y=y,
        latitude=latitude,
        longitude=longitude,
        unit=unit,
        time_unit=time_unit,
        date_order=date_order,
        decimal=decimal,
        step_s=step_s,
        max_gap_s=max_gap_s,
        area_m2=area_m2,
        efficiency=efficiency,
        negate=negate,
        volts=volts,
        skip_lines=skip_lines,
    )
    with new_file(output, force, [file]) as draft:
        readers = {Quantity.ARRIVALS: import_arrivals, Quantity.POSITION: import_positions}
        imported = readers.get(quantity, import_log)(file, request)
        write_traces(draft, imported.readings)
    _report(imported.facts, as_json, f"Wrote {output}")


def _report(facts: Mapping[str, object], as_json: bool, closing: str) -> None:
    width = max(map(len, facts))
    lines = [f"{key:<{width}}  {_readable(fact)}" for key, fact in facts.items()]
    print_result(as_json, facts, "\n".join([*lines, closing]))


def _readable(fact: object) -> str:
    if isinstance(fact, Mapping):
        return ", ".join(f"{key} {_readable(part)}" for key, part in fact.items()) or "none"
    if isinstance(fact, list):
        more = f" and {len(fact) - 20:,} more" if len(fact) > 20 else ""
        return ", ".join(map(repr, fact[:20])) + more
    if isinstance(fact, bool):
        return "yes" if fact else "no"
    if isinstance(fact, int | float):
        return f"{fact:,}" if isinstance(fact, int) else f"{fact:,.7g}"
    return "none" if fact is None else str(fact)
