"""Splits each kind's tasks between the device's cores and its radio, by the standing order."""

from collections.abc import Iterable

from edgerig_agent.ledger import Task


class Router:
    """The split is even, not random: a share of 0.25 offloads every fourth task."""

    def __init__(self, kinds: int) -> None:
        self.shares = [0.0] * kinds
        self._due = [0.5] * kinds  # the part of a task that is owed to the radio, plus a half

    def route(self, task: Task) -> None:
        kind = task.details.kind
        if share := self.shares[kind]:
            due = self._due[kind] + share
            task.offload = due >= 1
            self._due[kind] = due - task.offload
        else:
            task.offload = False

    def follow(self, shares: list[float], held: Iterable[Task]) -> None:
        """Waiting tasks are split anew only if their share has changed.

        Splitting the same backlog in every frame would move tasks to the quicker side, whatever
        the share. A body that is partly sent goes on, unless nothing is to be offloaded.
        """
        before, self.shares = self.shares, shares
        if shares == before:
            return
        for task in held:
            kind = task.details.kind
            goes_on = task.begun and task.offload and shares[kind]
            if task.status == "waiting" and shares[kind] != before[kind] and not goes_on:
                self.route(task)
