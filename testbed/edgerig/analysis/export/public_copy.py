"""A copy of a recording without what tells of the lab that made it. It still replays.

Free text from outside edgerig, such as an exception's or a meter's, may hold anything. So it is
left out whole, from the journal and the tables alike, and never searched for what looks private.
"""

import json
from collections.abc import Iterator, Mapping
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

from edgerig.analysis.export.tables import BATCH_ROWS
from edgerig_protocol.systems import file_name
from edgerig_recording.device_rows import HealthRow
from edgerig_recording.reader import Reader
from edgerig_recording.run_rows import FaultRow, JournalRow
from edgerig_recording.tables import TABLES
from edgerig_recording.writer import Writer

WITHHELD = "withheld"
_PUBLIC_META = ("clock", "gateway", "plugins", "versions")
_REWRITTEN = ("meta", "health", "faults", "journal")


def write_public_copy(reader: Reader, scenario: Mapping[str, Any], path: Path) -> None:
    """Row by row into a new file, since a page copy would keep what was overwritten."""
    with closing(Writer(path, _meta(reader.meta) | {"scenario": scenario})) as writer:
        for rows in (
            *(reader.rows(TABLES[name].row) for name in TABLES if name not in _REWRITTEN),
            _health(reader),
            _faults(reader),
            _journal(reader),
        ):
            while batch := list(islice(rows, BATCH_ROWS)):
                writer.commit(batch)


def _meta(meta: Mapping[str, Any]) -> dict[str, Any]:
    public = {
        key: value
        for key, value in meta.items()
        if key in _PUBLIC_META or isinstance(value, int | float)
    }
    public["status"] = meta["status"].partition(":")[0]
    public["workload"] = meta["workload"] | {"label": file_name(meta["workload"]["label"])}
    if source := meta.get("what_if_of"):
        public["what_if_of"] = file_name(source)
    return public


def _health(reader: Reader) -> Iterator[HealthRow]:
    return (row._replace(gaps=row.gaps and WITHHELD) for row in reader.rows(HealthRow))


def _faults(reader: Reader) -> Iterator[FaultRow]:
    for row in reader.rows(FaultRow):
        yield row._replace(detail=WITHHELD) if row.kind == "malformed" else row


def _journal(reader: Reader) -> Iterator[JournalRow]:
    operators: dict[str | None, str] = {}  # their names are their logins on the broker
    for row in reader.rows(JournalRow):
        if row.role == "operator":
            name = operators.setdefault(row.name, f"operator-{len(operators) + 1}")
            yield row._replace(name=name)
        elif row.kind in ("malformed", "job_failed"):
            yield row._replace(payload=WITHHELD.encode())
        elif row.kind == "report" and row.payload and b'"gaps"' in row.payload:
            report = json.loads(row.payload, object_hook=_without_reasons)
            yield row._replace(payload=json.dumps(report, separators=(",", ":")).encode())
        else:
            yield row


def _without_reasons(table: dict[str, Any]) -> dict[str, Any]:
    return table | {"gaps": [WITHHELD]} if ";".join(table.get("gaps", ())) else table
