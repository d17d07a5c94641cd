"""A config's [game] table."""

from collections.abc import Iterator, Mapping
from typing import ClassVar, Self

from pydantic import Field, JsonValue, model_validator

from sayso.agents.policy import Policy
from sayso.core.settings import Settings
from sayso.experiments.base import Config, Named
from sayso.experiments.seats import Arm, Seat, refuse_shared_names
from sayso.sims.adapted import Declared


class GameSeat(Seat):
    BUILT_IN: ClassVar[Mapping[str, type[Policy]]] = {}


class GameSettings(Settings):
    environment: str
    options: dict[str, JsonValue] = Field(default_factory=dict)
    seats: tuple[GameSeat, ...] = Field(min_length=1)
    trials: int = Field(50, ge=1, le=1_000_000)
    rotate: bool = True
    declared: Declared | None = None
    """Filled in from the environment."""

    @model_validator(mode="after")
    def _name_one_player_each(self) -> Self:
        refuse_shared_names(self.seats)
        return self

    @property
    def line_up(self) -> Arm:
        return Arm.model_construct(seats=self.seats)


class GameConfig(Config):
    game: GameSettings

    def named_models(self) -> Iterator[Named]:
        for place, seat in enumerate(self.game.seats):
            yield seat.model, ("game", "seats", place, "model")
