import base64
import csv
import json
import re
import sys

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sample_runs import FORMULA, MARKUP, altered

import edgerig
from edgerig.analysis.export import Format, tables
from edgerig.analysis.export.folder import write_export
from edgerig_protocol.errors import InputError


def cells(path, delimiter=","):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file, delimiter=delimiter))


def plain(table):
    return table.astype(object).where(table.notna(), None).to_dict("list")


@pytest.mark.parametrize("form", Format)
def test_each_file_holds_the_table_that_load_gives(eventful, tmp_path, monkeypatch, form):
    monkeypatch.setattr(tables, "BATCH_ROWS", 100)
    # As a killed gateway leaves it: other tables reach beyond the last complete frame.
    cut = altered(eventful.path, tmp_path / "a.db", ("DELETE FROM frames WHERE frame > 24",))
    done, run = write_export(cut, tmp_path / "out", form), edgerig.load(cut)
    for name in run.tables:
        path, expected = tmp_path / "out" / f"{name}.{form}", getattr(run, name)
        if form == "parquet":
            found = pd.read_parquet(path)
        else:
            blobs = dict.fromkeys(("payload", "content"), lambda c: base64.b64decode(c.lstrip("'")))
            found = pd.read_csv(path, converters=blobs, dtype={"shares": str})  # a list, as text
            found, expected = (each.replace({b"": None, "": None}) for each in (found, expected))
        assert plain(found) == plain(expected), name
        assert done.rows[name] == len(expected)


def test_the_dictionary_explains_every_column(cli, eventful, tmp_path):
    done = json.loads(cli("export", eventful.path, "--out", "out", "--json").stdout)
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == done["files"]
    dictionary = pd.read_csv(tmp_path / "out/dictionary.csv").dropna(subset="column")
    assert dictionary.meaning.notna().all()
    for name in done["rows"]:
        columns = dictionary.column[dictionary.table == name]
        assert list(columns) == cells(tmp_path / f"out/{name}.csv")[0]
    units = dict(zip(dictionary.column, dictionary.unit, strict=True))
    assert (units["response_us"], units["budget_j"]) == ("microsecond", "joule")


def test_a_formula_is_text_in_csv_and_unchanged_in_parquet(hostile, tmp_path):
    for form in Format:
        write_export(hostile, tmp_path / form, form)
    for path in (tmp_path / "csv").iterdir():
        for delimiter in ",;\t":
            for row in cells(path, delimiter):
                assert not [cell for cell in row if re.match(r"[=+@]|-[a-z]", cell)], path.name
    boards = set(pd.read_csv(tmp_path / "csv/devices.csv").board)
    assert boards == {MARKUP, "'=1+1,\"a\"\n'@b;'-c\\"}
    assert set(pd.read_parquet(tmp_path / "parquet/devices.parquet").board) == {MARKUP, FORMULA}
    assert (pd.read_csv(tmp_path / "csv/inputs.csv").rssi_dbm < 0).all()


@given(st.text("=+-@';\t\r\n \"a1", max_size=8))
def test_the_documented_pattern_undoes_the_marking(text):
    assert re.sub(r"(^|[;\t\r\n])'", r"\1", tables._cell(text)) == text


def test_one_file_in_the_way_stops_the_whole_export(eventful, tmp_path):
    (tmp_path / "grants.csv").write_text("mine")
    with pytest.raises(InputError, match=r"grants\.csv exists"):
        write_export(eventful.path, tmp_path, Format.CSV)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
    write_export(eventful.path, tmp_path, Format.CSV, force=True)
    assert cells(tmp_path / "grants.csv")[0][0] == "frame"
    with pytest.raises(InputError, match="cannot make the folder"):
        write_export(eventful.path, tmp_path / "grants.csv", Format.CSV, force=True)


def test_parquet_without_its_extra_gives_the_install_line(eventful, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(InputError, match=r"pip install '\.\[parquet\]'"):
        write_export(eventful.path, tmp_path / "out", Format.PARQUET)
    assert not (tmp_path / "out").exists()
