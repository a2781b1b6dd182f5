"""A scenario's tables for the use of its workers: `[dispatch]` and `[forecast]`."""

from typing import Literal

from pydantic import Field

from edgerig.scenario.keys import Options, Section
from edgerig_gateway.registry import FORECASTERS


class DispatchKeys(Section):
    """How the dispatcher chooses a worker for each offloaded task."""

    batch_s: float = Field(
        0.005, ge=0, le=10, description="Tasks that arrive within this time are placed together."
    )
    tasks_per_core: int = Field(
        16, ge=1, le=10_000, description="Most tasks, running or queued, per core of a worker."
    )
    scheme: Literal["reward-penalty", "reward-epsilon-penalty", "reward-inaction"] = Field(
        "reward-penalty",
        description="How the automata learn. Also reward-epsilon-penalty or reward-inaction.",
    )
    reward: float = Field(0.01, gt=0, lt=1, description="The automata's reward coefficient, a.")
    epsilon: float = Field(
        0.1, gt=0, lt=1, description="Under reward-epsilon-penalty, the penalty is this times a."
    )
    queue_weight: float = Field(
        8,
        ge=0,
        le=1e3,
        description="For automata: cost is the response time plus this times the queueing time.",
    )
    tolerance: float = Field(
        0.05,
        ge=0,
        le=10,
        description="For automata: a worker may be chosen if its cost is within this share of the "
        "best.",
    )
    probe_share: float = Field(
        0.01,
        ge=0,
        le=1,
        description="Largest share of tasks sent to test whether an idle, slow worker has "
        "recovered.",
    )
    speeds: Literal["learned", "advertised"] = Field(
        "learned",
        description="Worker speeds that earliest-finish and the searches use: learned or "
        "advertised.",
    )
    population: int = Field(
        20, ge=4, le=1_000, description="Number of bees, ants, genomes or particles in a search."
    )
    iterations: int = Field(
        20, ge=1, le=10_000, description="Most generations of a search, for each batch."
    )

    @property
    def penalty(self) -> float:
        """The automata's penalty coefficient, b."""
        shares = {"reward-penalty": 1, "reward-epsilon-penalty": self.epsilon, "reward-inaction": 0}
        return self.reward * shares[self.scheme]


class ForecastKeys(Section):
    """Waking and parking fog workers ahead of demand."""

    method: str = Field(
        FORECASTERS.default,
        description=f"How the load is predicted: {FORECASTERS.choices()}, or "
        "my_file.py:MyForecaster. reactive follows the present load. none keeps all workers awake.",
    )
    options: Options = Field(
        {}, description="Arguments for the forecaster's constructor.", examples=[{"windows": 4}]
    )
    model: str | None = Field(
        None,
        description="For the method model: a file from `edgerig train forecast`. By default the "
        "shipped one, which was trained on real arrivals.",
        examples=["demand.tflite"],
    )
    utilisation: float = Field(
        0.3,
        gt=0,
        le=1,
        description="Target load of the awake workers. It is low because tasks come in bursts.",
    )
    error_quantile: float = Field(
        0.75,
        ge=0,
        le=1,
        description="Workers are woken for the forecast plus this quantile of its recent errors. 0 "
        "adds nothing. reactive makes no forecast, so it adds nothing either.",
    )
    window_s: float = Field(
        300,
        ge=0.001,
        le=1e7,
        description="Length of one step of persistence, moving-average and your forecaster, in "
        "seconds of the data. It is at least one frame.",
    )
    history: int = Field(
        16,
        ge=1,
        le=1024,
        description="Past steps that moving-average and your forecaster are given.",
    )
