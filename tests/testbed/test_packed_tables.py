import json
import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import edgerig
from edgerig.experiments.cells import Run
from edgerig.experiments.metrics import is_real_time, row_of
from edgerig.scenario.loading import load_scenario
from edgerig_protocol import wire
from edgerig_protocol.messages import KINDS, Result
from edgerig_recording.device_rows import ArrivalRow
from edgerig_recording.packing import pack, unpack
from edgerig_recording.reader import Reader
from edgerig_recording.writer import Writer

SCENARIO = {"devices": 4, "frames": 8, "fault": [{"kind": "crash", "target": "dev-02", "at_s": 4}]}
PLAIN = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(-(2**63), 2**63 - 1),
    st.floats(allow_nan=False),
    st.text(max_size=3),
    st.binary(max_size=3),
)
NESTED = st.recursive(PLAIN, lambda inner: st.lists(inner, max_size=3).map(tuple), max_leaves=8)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return edgerig.run(SCENARIO, clock="virtual", out=tmp_path_factory.mktemp("packed") / "run.db")


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.tuples(NESTED, NESTED), max_size=5))
def test_rows_come_back_with_their_values_types_and_order(rows):
    assert repr(unpack(pack(rows))) == repr(rows)


def test_a_dataclass_comes_back_as_the_fields_that_differ_from_their_defaults():
    rows = [(Result(1, 2, "fog", answer=(7,)),), (None,), (Result(1, 3, "failed"),)]
    assert unpack(pack(rows)) == [
        ({"boot": 1, "seq": 2, "outcome": "fog", "answer": (7,)},),
        (None,),
        ({"boot": 1, "seq": 3, "outcome": "failed"},),
    ]


def test_numpys_numbers_come_back_as_pythons():
    assert repr(unpack(pack([(np.float64(0.5), np.int64(3), np.True_)]))) == "[(0.5, 3, True)]"


def test_the_journal_gives_each_report_as_it_is_on_the_wire(run):
    payloads = list(run.journal.query("kind == 'report'").payload)
    assert {json.loads(each)["logs"][-1]["frame"] for each in payloads} == set(range(9))
    assert payloads == [wire.encode(wire.parse(KINDS["report"], each)) for each in payloads]


@pytest.mark.parametrize("block", [b"not compressed", pack([(1, 2)]), None])
def test_a_damaged_block_is_refused_by_name(run, tmp_path, block):
    path = shutil.copy(run.path, tmp_path / "damaged.db")
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("UPDATE packed_journal SET block = ?", (block,))
    for read in edgerig.replay, lambda path: edgerig.load(path).journal:
        with pytest.raises(edgerig.InputError, match=r"damaged\.db is damaged"):
            read(path)


def test_a_run_that_keeps_no_recording_has_the_metrics_of_one_that_does(run):
    with Reader(run.path) as reader:
        recorded = {key: value for key, value in row_of(reader).items() if not is_real_time(key)}
    assert recorded["tasks.done_fog"] > 0 < recorded["drop_reasons.unheard"]
    assert Run(load_scenario(SCENARIO)).measure().metrics.items() >= recorded.items()


def test_tasks_that_differ_in_any_column_come_back_from_plain_sql(tmp_path):
    usual = ArrivalRow("a", 1, 0, 0, 7, 100, 2_100, 4096, 0.5, 2**32 - 1)
    changes = {"deadline_us": 9, "size_bytes": 1, "weight": 1.0, "kind": "x", "result_bytes": 5}
    changed = [usual._replace(**{name: value}) for name, value in (changes | {"cost": 2.5}).items()]
    tasks = [task._replace(seq=seq) for seq, task in enumerate([usual, *changed] * 40)]
    with closing(Writer(tmp_path / "run.db", {})) as writer:
        writer.commit(tasks[:203])
        writer.commit([usual._replace(kind="again"), *tasks[203:]])  # the first of a key is kept
    with closing(sqlite3.connect(tmp_path / "run.db")) as db:
        assert db.execute("SELECT * FROM task_arrivals ORDER BY seq").fetchall() == tasks
