"""The linear program against every schedule of tiny worlds, in ticks of a quarter of a frame.

There are two devices with one core each, one channel and one worker with one core. A body takes
one tick to send, and the channel is open for one tick of each frame.
"""

import random
from collections import namedtuple

import numpy as np

from edgerig.analysis.bound.model import most_met
from edgerig.analysis.bound.world import Devices, Links, Tasks, Workers, World

TICKS, FRAMES, SEND_J = 4, 3, 1.0
Task = namedtuple("Task", "device arrives due local_ticks local_j fog_ticks")
Tiny = namedtuple("Tiny", "tasks income_j capacity_j")  # income by device and frame


def tiny_world(seed):
    draw, tasks = random.Random(seed), []
    for _ in range(6):
        arrives = draw.randrange(TICKS * FRAMES - 2)
        due = min(arrives + draw.randint(2, 5), TICKS * FRAMES)
        ticks, joules = draw.randint(1, 4), draw.randint(1, 4)
        tasks.append(Task(draw.randrange(2), arrives, due, ticks, joules, draw.randint(1, 3)))
    income_j = [[draw.choice((0, 1, 2, 8)) for _ in range(FRAMES)] for _ in range(2)]
    return Tiny(tasks, income_j, draw.choice((2, 4, 10)))


def ways(task):
    """What each way occupies, and when it pays how much."""
    for start in range(task.arrives, task.due - task.local_ticks + 1):
        core = {("core", task.device, start + tick) for tick in range(task.local_ticks)}
        yield core, (start, task.local_j)
    for sent in range(task.arrives, task.due):
        for start in range(sent + 1, task.due - task.fog_ticks + 1):
            worker = {("worker", start + tick) for tick in range(task.fog_ticks)}
            yield worker | {("air", sent // TICKS)}, (sent, SEND_J)


def can_pay(payments, income_j, capacity_j):
    level_j = 0.0
    for tick in range(TICKS * FRAMES):
        for _, joules in sorted(each for each in payments if each[0] == tick):
            if level_j < min(joules, capacity_j):  # a full store pays for anything
                return False
            level_j -= joules
        level_j = min(capacity_j, level_j + income_j[tick // TICKS] / TICKS)
    return True


def best_schedule(tiny, done=0, taken=frozenset(), payments=((), ())):
    if done == len(tiny.tasks):
        return 0
    device = tiny.tasks[done].device
    best = best_schedule(tiny, done + 1, taken, payments)
    for needs, payment in ways(tiny.tasks[done]):
        own = (*payments[device], payment)
        if not needs & taken and can_pay(own, tiny.income_j[device], tiny.capacity_j):
            paid = (payments[0], own) if device else (own, payments[1])
            best = max(best, 1 + best_schedule(tiny, done + 1, taken | needs, paid))
    return best


def as_world(tiny):
    device, arrives, due, local_ticks, local_j, fog_ticks = np.array(tiny.tasks).T
    ones, table = np.ones(len(device)), np.ones((2, FRAMES))
    never, zeros, byte_s = table < 0, 0 * table, table / TICKS
    times_s = arrives / TICKS, due / TICKS
    tasks = Tasks(device, arrives // TICKS, *times_s, ones, 0 * ones, local_ticks / TICKS, local_j)
    channel = table.astype(int)
    links = Links(
        channel, byte_s, zeros, byte_s, zeros, SEND_J * table, *[zeros] * 3, byte_s, channel
    )
    devices = Devices(np.ones(2), never[:, 0], np.array(tiny.income_j, float), never, never)
    workers = [Workers("fog", 1, 0.0, fog_ticks / TICKS)]
    return World(
        FRAMES, 1.0, False, 1 / TICKS, 0.0, tiny.capacity_j, tasks, devices, links, workers
    )


def best_and_bound(worlds):
    return np.array([(best_schedule(each), most_met(as_world(each)).met) for each in worlds]).T


def test_the_bound_is_never_below_the_best_schedule():
    best, bound = best_and_bound(map(tiny_world, range(60)))
    assert (bound - best).min() == 0
    # Of six tasks, about three can be met. Parts of tasks, and of frames, count for one more.
    assert bound.mean() < best.mean() + 1.5 < 5


def test_the_bound_is_the_best_schedule_where_splitting_a_task_gains_nothing():
    def unit_tasks(seed):
        draw = random.Random(seed)
        arrivals = [draw.randint(2, 4) for _ in range(7)]
        tasks = [
            Task(draw.random() < 0.2, at, at + draw.randint(1, 3), 1, 0, 99) for at in arrivals
        ]
        return Tiny(tasks, [[0] * FRAMES] * 2, 1)

    best, bound = best_and_bound(map(unit_tasks, range(40)))
    assert list(bound) == list(best)
    assert 4 < best.mean() < 6
