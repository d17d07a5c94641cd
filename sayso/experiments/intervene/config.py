"""A config's [intervene] table."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Self

from pydantic import Field, JsonValue, model_validator

from sayso.agents.strategies import STRATEGIES
from sayso.core.settings import Settings, Several, one_of, refuse_twins
from sayso.experiments.base import Config, Named
from sayso.fidelity.interventions.edits import INTERVENTIONS
from sayso.fidelity.probes.edits import HANDBACKS


class Other(Settings):
    """Takes the same states. A strategy is as it ships; a model keeps the original's prompt."""

    model: str | None = None
    strategy: Annotated[str, one_of(STRATEGIES, "strategy")] | None = None

    @model_validator(mode="after")
    def _differ(self) -> Self:
        if not self.label:
            raise ValueError("give a `model`, a `strategy` or both.")
        return self

    @property
    def label(self) -> str:
        return "/".join(filter(None, [self.model, self.strategy]))


class InterveneSettings(Settings):
    run: str
    origin: dict[str, Any]
    """The original run's folder and its experiment's table. The command fills both in."""
    steps: int = Field(50, ge=1, le=100_000)
    """Of each player."""
    where: dict[str, JsonValue] = Field(default_factory=dict)
    interventions: Several[Annotated[str, one_of(INTERVENTIONS, "intervention")]] | None = None
    handback: Annotated[str, one_of(HANDBACKS, "handback")] | None = None
    doses: int = Field(2, ge=1, le=20)
    """On each side of each threshold."""
    others: Several[Other] = Field((), max_length=20)

    @property
    def wanted(self) -> Sequence[str]:
        return INTERVENTIONS if self.interventions is None else self.interventions

    @model_validator(mode="after")
    def _name_each_once(self) -> Self:
        refuse_twins("others", (other.label for other in self.others))
        return self


class InterveneConfig(Config):
    intervene: InterveneSettings

    def named_models(self) -> Iterator[Named]:
        for place, other in enumerate(self.intervene.others):
            yield other.model, ("intervene", "others", place, "model")
