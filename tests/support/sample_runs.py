"""Small recordings for the tests of pages and exports, as fixtures for a conftest to import."""

import json
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest

import edgerig
from edgerig_protocol.profiles import PROFILES, save_board
from edgerig_recording.storing import store_from, unpack_table
from edgerig_recording.tables import TABLES

MARKUP = "</script><a href='x'>$title</a><img src=x onerror=alert(1)>"
FORMULA = '=1+1,"a"\n@b;-c\\'
# No slash, since it goes in file names.
FILE_MARKUP = "=<img src=x onerror=alert(1)>\"'&amp;"

EVENTFUL = {
    "devices": 6,
    "frames": 40,
    "tasks": {"repeat": 10},
    "energy": {"income_w": 0.025, "capacity_j": 0.125},
    "channel": {"airtime": 0.025, "access": "slots"},
    "forecast": {"method": "reactive"},
    "fault": [
        {"kind": "reboot", "target": "dev-03", "at_s": 10, "for_s": 8},
        {"kind": "crash", "target": "fog-1", "at_s": 20},
    ],
}
POLICY = """
class Alternate:
    def decide(self, observation):
        return [index % 2 == 0 for index in range(len(observation.devices))]
"""


def altered(recording, path, *statements, **meta):
    """A copy, with SQL statements run on it and keys of its meta table set.

    The statements may use `journal` as an ordinary table.
    """
    shutil.copy(recording, path)
    with closing(sqlite3.connect(path)) as db, db:
        if unpacks := any("journal" in sql for sql, *_ in statements):
            unpack_table(db, TABLES["journal"])
        for sql, *parameters in statements:
            db.execute(sql, parameters)
        if unpacks:
            db.execute("DELETE FROM packed_journal")
            store_from(db, TABLES["journal"], "journal")
        for key, value in meta.items():
            db.execute("INSERT OR REPLACE INTO meta VALUES (?, ?)", (key, json.dumps(value)))
    return path


@pytest.fixture(scope="session")
def eventful(tmp_path_factory):
    """Forecasts, a device that reboots and a worker that dies."""
    return edgerig.run(EVENTFUL, clock="virtual", out=tmp_path_factory.mktemp("run") / "run.db")


@pytest.fixture(scope="session")
def hostile(tmp_path_factory):
    """Markup and formulas in every place that takes free text."""
    folder = tmp_path_factory.mktemp("hostile")
    boards = [folder / "markup.json", folder / "formula.json"]
    for name, path in zip((MARKUP, FORMULA.replace("\n", " ")), boards, strict=True):
        save_board(replace(PROFILES["pi-4b"], name=name), path)
    plugin = folder / f"{FILE_MARKUP}.py"
    plugin.write_text(POLICY)
    scenario = {"devices": 2, "frames": 4, "fleet": {"boards": list(map(str, boards))}}
    run = edgerig.run(scenario, clock="virtual", policy=f"{plugin}:Alternate", out=folder / "a.db")
    fault = "INSERT INTO faults VALUES (0, 1, '', ?, ?)"
    return altered(
        run.path,
        folder / f"{FILE_MARKUP}.db",
        ("UPDATE devices SET board = ? WHERE board LIKE '=%'", FORMULA),  # a profile has no newline
        (fault, MARKUP, FORMULA),
        (fault, "malformed", MARKUP),
        workload=run.meta["workload"] | {"label": FILE_MARKUP + FORMULA, "synthetic": False},
    )
