"""A virtual run that stops whenever the gateway needs an answer from the agent."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from copy import deepcopy
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from edgerig.plugins.options import OPTIONS_KEY
from edgerig.running.prepared import prepare
from edgerig.running.virtual_testbed import VirtualTestbed
from edgerig.scenario.definition import Scenario
from edgerig.scenario.loading import Source, load_scenario
from edgerig_protocol.errors import InputError
from edgerig_protocol.jobs import run_job
from edgerig_protocol.machine import Action, Event, Job
from edgerig_protocol.plugins import Kind
from edgerig_recording.tables import Row

Features = NDArray[np.float32]
Observed = tuple[Any, dict[str, Any]]
Step = tuple[Any, float, bool, bool, dict[str, Any]]


class Question(BaseException):
    """Raised by the agent's stand-in, with its arguments, while it has no answer for them.

    The job is then run again with the answer. Nothing has changed by the time that it asks.
    """


class Episode(VirtualTestbed):
    def __init__(self, scenario: Scenario, kind: Kind, stand_in: object) -> None:
        run = prepare(scenario.with_keys({OPTIONS_KEY[kind]: {}}), objects={kind: stand_in})
        super().__init__(scenario, run.fleet.members, run.gateway())
        self._job_name = {"policy": "decide", "dispatcher": "dispatch"}[kind]
        self._job: Job | None = None
        self.start()
        if self._gateway.loop:
            self._gateway.loop.scores_decisions = False  # an environment does that itself

    def handle(self, now_us: int, event: Event) -> list[Action]:
        """The gateway's actions, except the job that calls the agent, which is kept back."""
        actions: list[Action] = []
        for action in super().handle(now_us, event):
            if type(action) is Job and action.name == self._job_name:
                self._job = action
            else:
                actions.append(action)
        return actions

    def advance(self) -> tuple[tuple[Any, ...] | None, list[Row]]:
        """The next question, or None at the run's end, and what was recorded on the way."""
        while True:
            self.run(pause=lambda: self._job)
            if (job := self._job) is None:
                return None, self.take_rows()
            try:
                outcome = run_job(job)
            except Question as question:
                return question.args, self.take_rows()
            self._job = None
            self.deliver_in(job.modelled_us, None, outcome)


class RigEnv(gymnasium.Env[Any, Any], ABC):
    """An episode is one run of the scenario. `reset(seed=n)` gives the world of `run --seed n`."""

    _kind: Kind
    _shown: Any  # the latest observation

    def __init__(self, scenario: Source, keys: Mapping[str, object] | None, optimum: bool) -> None:
        self.scenario, self._optimum = load_scenario(scenario, keys), optimum
        self._episode: Episode | None = None

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Observed:
        super().reset(seed=seed)
        seed = int(self.np_random.integers(2**62)) if seed is None else seed
        scenario = self.scenario.with_keys({"seed": seed})
        self._episode = Episode(scenario, self._kind, self._new_stand_in(scenario))
        question, rows = self._episode.advance()
        if question is None:
            raise InputError(f"with the seed {seed}, this scenario never calls its {self._kind}")
        self._settle(rows)
        return self._show(self._observe(*question))

    @abstractmethod
    def _new_stand_in(self, scenario: Scenario) -> object:
        """Forget the last episode, and return the method that stands in for the agent."""

    @abstractmethod
    def _observe(self, *question: Any) -> Observed: ...

    @abstractmethod
    def _settle(self, rows: list[Row]) -> tuple[float, dict[str, Any]]:
        """The reward and the `info` for what has been recorded since the last question."""

    def _show(self, observed: Observed) -> Observed:
        self._shown = deepcopy(observed[0])
        return observed

    def _advance(self, info: dict[str, Any]) -> Step:
        """Run on to the next question, now that the stand-in has its answer."""
        question, rows = self._running().advance()
        reward, settled = self._settle(rows)
        if question is None:
            self._episode = None
            return self._shown, reward, False, True, info | settled
        observation, coming = self._show(self._observe(*question))
        return observation, reward, False, False, info | settled | coming

    def _running(self) -> Episode:
        if self._episode is None:
            raise gymnasium.error.ResetNeeded("call reset first, and again after an episode's end")
        return self._episode
