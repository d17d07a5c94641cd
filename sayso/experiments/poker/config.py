"""A config's [poker] table."""

from collections.abc import Iterator
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from sayso.core.errors import BadInput
from sayso.core.settings import Settings, WrongKey
from sayso.experiments.base import Config, Named
from sayso.experiments.seats import Arm, Seat
from sayso.sims.poker.reference import EQUITY, POT_ODDS
from sayso.sims.poker.table import Table

MAX_HANDS, MAX_ARMS = 1_000_000, 100


class Tolerances(Settings):
    """How far a stated number may be from the truth before it is a miscalculation."""

    equity_tolerance: float = Field(EQUITY.tolerance, ge=0, le=1)
    pot_odds_tolerance: float = Field(POT_ODDS.tolerance, ge=0, le=1)


class PokerSettings(Table):
    hands: int = Field(200, ge=1, le=MAX_HANDS)
    """In each arm, rotations included."""
    seats: tuple[Seat, ...] = ()
    arms: dict[Annotated[str, Field(pattern=r"^[\w+-][\w+. -]{0,39}$")], Arm] = Field(
        default_factory=dict, max_length=MAX_ARMS
    )
    """Several line-ups that play the same deals, in place of `seats`."""
    published: bool = False
    scoring: Tolerances = Tolerances()

    @model_validator(mode="after")
    def _fill_the_table(self) -> Self:
        if bool(self.seats) == bool(self.arms):
            problem = "give `seats` or `arms`, not both." if self.seats else "this key is missing."
            raise WrongKey("seats", problem=problem)
        for name, arm in self.line_ups.items():
            try:
                self.stakes(len(arm.seats))
            except BadInput as error:
                raise WrongKey(*arm_path(name), "seats", problem=str(error)) from None
            if len(arm.seats) != self.seat_count:
                problem = f"arms share their deals, so each needs {self.seat_count} seats."
                raise WrongKey(*arm_path(name), "seats", problem=problem)
        return self

    @property
    def line_ups(self) -> dict[str | None, Arm]:
        return dict(self.arms.items()) or {None: Arm(seats=self.seats)}

    @property
    def seat_count(self) -> int:
        return len(next(iter(self.line_ups.values())).seats)

    @property
    def deals(self) -> int:
        return -(-self.hands // self.seat_count)

    def table_identity(self) -> dict[str, Any]:
        return self.model_dump(mode="json", include=set(Table.model_fields))


class PokerConfig(Config):
    poker: PokerSettings

    def named_models(self) -> Iterator[Named]:
        for name, arm in self.poker.line_ups.items():
            for place, seat in enumerate(arm.seats):
                yield seat.model, ("poker", *arm_path(name), "seats", place, "model")


def arm_path(name: str | None) -> tuple[str, ...]:
    """The keys between `poker` and an arm's `seats`."""
    return ("arms", name) if name else ()
