"""A task that cannot be in time is neither placed nor started, and flatters no figure."""

import struct
from dataclasses import replace

import pytest
from fog_samples import MS, offer

import edgerig
from edgerig.plugins.dispatchers import make_dispatcher
from edgerig_agent.settings import WorkerSettings
from edgerig_agent.worker import Worker
from edgerig_gateway.dispatch.fog_queue import FogQueue, FogQueueSettings
from edgerig_gateway.dispatch.transfers import Upload
from edgerig_protocol import messages, wire
from edgerig_protocol.jobs import run_job
from edgerig_protocol.machine import Job, JobDone, Peer, Received
from edgerig_protocol.tasks import repeats_cost
from edgerig_recording.reader import Reader
from edgerig_recording.row_buffer import RowBuffer

# Three times the work that the one worker can do.
OVERLOAD = {
    "frames": 15,
    "policy": "all-offload",
    "tasks": {"repeat": 200},
    "channel": {"airtime": 0.7},
    "energy": {"income_w": 0.5, "capacity_j": 2.5},
    "forecast": {"method": "none"},
    "worker": [{"name": "fog"}],
}
ATTEMPTS = "FROM placements p JOIN completions c USING (ticket)"


class Floods:
    """Slices the airtime itself, so the fog's room does not hold it back."""

    def decide(self, seen):
        return edgerig.Slots([seen.airtime / len(seen.devices)] * len(seen.devices))


def run(folder, **changes):
    return edgerig.run(OVERLOAD | changes, clock="virtual", out=folder / "run.db", force=True)


@pytest.fixture(scope="module")
def overloaded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("overloaded")
    return edgerig.run(OVERLOAD, clock="virtual", policy=Floods, out=folder / "run.db")


def test_a_full_fog_spends_its_cores_on_tasks_that_are_in_time(overloaded, tmp_path):
    with Reader(overloaded.path) as reader:
        ran, late = reader.row(
            f"SELECT COUNT(*), TOTAL(c.time_us > deadline_us + 2000) {ATTEMPTS} "
            "WHERE outcome = 'done'"
        )
    assert ran > 100
    assert late == 0  # the 2 ms are the messages' own way, which no worker knows
    assert overloaded.summary["drop_reasons"]["too_late"] > 100
    again = edgerig.replay(overloaded.path, policy=Floods, out=tmp_path / "again.db")
    assert again.summary["decision_digest"] == overloaded.summary["decision_digest"]


def test_a_dropped_task_counts_as_a_miss_and_as_a_late_answer(overloaded):
    fog = overloaded.summary["fog"]
    with Reader(overloaded.path) as reader:
        floor_ms, dropped = reader.row(
            "SELECT AVG(IIF(outcome = 'done', c.time_us, deadline_us) - received_us) / 1e3, "
            f"TOTAL(outcome = 'too_late') {ATTEMPTS} WHERE c.time_us < 15e6"
        )
    assert fog["too_late"] == dropped > 0
    assert fog["response_ms_mean"] > floor_ms
    assert fog["delay_ms_mean"] > 0
    assert fog["deadline_missed_ratio"] > 0.5


def test_a_task_that_no_worker_is_quick_enough_for_is_not_placed(tmp_path):
    ran = run(tmp_path, devices=2, tasks={"repeat": 2500})  # about 3 s a task
    with Reader(ran.path) as reader:
        started = reader.value("SELECT COUNT(*) FROM completions WHERE outcome = 'done'")
        came, placed = reader.row("SELECT COUNT(*), COUNT(worker) FROM placements WHERE frame > 5")
    assert (started, placed) == (4, 0)  # one on each core showed how long they take
    assert came > 30


def test_a_worker_that_is_quicker_than_its_profile_loses_no_task(tmp_path):
    worker = [{"name": "fog", "slowdown": 0.005}]
    summary = run(tmp_path, devices=2, tasks={"repeat": 2500}, worker=worker).summary
    assert summary["tasks"]["done_fog"] > 50
    assert "too_late" not in summary["drop_reasons"]


def test_a_worker_takes_tasks_again_once_it_has_recovered(tmp_path):
    fault = [{"kind": "slow", "target": "fog", "at_s": 2, "for_s": 4, "factor": 200}]
    ran = run(tmp_path, devices=2, tasks={"repeat": 10}, fault=fault)
    with Reader(ran.path) as reader:
        outcomes = f"SELECT DISTINCT outcome {ATTEMPTS} WHERE frame >= ?"
        assert ("too_late",) in list(reader.query(outcomes, (0,)))
        assert list(reader.query(outcomes, (10,))) == [("done",)]


@pytest.mark.parametrize("dispatcher", ["automata", "earliest-finish"])
def test_a_dispatcher_still_learns_that_a_worker_is_slow(tmp_path, dispatcher):
    workers = [{"name": "a", "slowdown": 200}, {"name": "b"}]
    tasks = {"repeat": 10, "start": "frame"}  # they come in bursts, so the slow worker gets a queue
    ran = run(tmp_path, tasks=tasks, worker=workers, dispatcher=dispatcher)
    with Reader(ran.path) as reader:
        assert reader.value("SELECT AVG(worker = 'a') FROM placements WHERE frame >= 5") < 0.02
    assert ran.summary["fog"]["too_late"] > 0


def test_a_refusal_tells_how_long_the_task_would_have_taken():
    settings = WorkerSettings(offer().board, "fog", 1e3, 1e3, 0, 100 * MS, 0, 0, emulated=False)
    worker = Worker(settings, 1, {"anomaly": lambda _: (1,)})

    def work(ticket, left_ms):  # advertised at 100 ms
        return Received(Peer("worker", "a"), messages.TimedWork(1, ticket, 100, left_ms * MS, b"x"))

    (job,) = worker.handle(0, work(0, 1000))
    assert worker.handle(0, work(1, 700)) + worker.handle(0, work(2, 900)) == []
    _, refusal, following = worker.handle(400 * MS, JobDone("task", job.number, (1,), 0))
    done = refusal.message
    assert (done.ticket, done.too_late, done.wait_us, done.run_us) == (1, True, 400 * MS, 400 * MS)
    assert type(following) is Job


def test_a_worker_that_does_not_ask_for_deadlines_gets_the_header_of_0_1_0():
    def sent_to(offered):
        fog_queue = FogQueue(
            FogQueueSettings(0, 4, 1, 1), make_dispatcher("random"), 7, RowBuffer()
        )
        fog_queue.offered(0, "a", offered)
        fog_queue.submit(0, Upload("d", 1, 0, b"x", repeats_cost(1, 3), 500 * MS, False))
        (send,) = fog_queue.end_round(0, run_job(*fog_queue.start_round(0)))
        return wire.kind_of(send.message), wire.encode(send.message)

    assert sent_to(offer()) == ("work", struct.pack("<BIIH", 1, 7, 0, 3) + b"x")
    timed = struct.pack("<BIIHi", 1, 7, 0, 3, 500 * MS) + b"x"
    assert sent_to(replace(offer(), timed_work=True)) == ("timedwork", timed)
