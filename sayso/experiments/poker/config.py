"""A config's [poker] table."""

from dataclasses import replace
from typing import Annotated, Any, Self

from pydantic import Field, field_validator, model_validator

from sayso.agents.poker_policies import POLICIES
from sayso.agents.strategies import STRATEGIES, Form
from sayso.core.errors import BadInput, suggest
from sayso.core.settings import Settings, WrongKey, one_of
from sayso.experiments.base import Config
from sayso.experiments.players import PlayerSettings, known_policy, require_model
from sayso.sims.poker.reference import EQUITY, POT_ODDS
from sayso.sims.poker.table import Table

MAX_HANDS, MAX_ARMS = 1_000_000, 100
_OF_A_MODEL = ("strategy", "template", "persona", "fields", "tag")


class Seat(PlayerSettings):
    """Either a model under a strategy, or a policy."""

    strategy: Annotated[str, one_of(STRATEGIES, "strategy")] | None = None
    template: str | None = None
    persona: str | None = None
    fields: bool | None = None
    tag: bool | None = None

    @field_validator("policy")
    @classmethod
    def _know_policy(cls, policy: str | None) -> str | None:
        return known_policy(policy, POLICIES)

    @model_validator(mode="after")
    def _be_one_thing(self) -> Self:
        if (self.model is None) == (self.policy is None):
            raise ValueError("a seat has either a `model` with a `strategy`, or a `policy`.")
        if self.policy:
            for key in _OF_A_MODEL:
                if getattr(self, key) is not None:
                    raise WrongKey(key, problem="only a seat with a `model` takes this.")
        elif self.options:
            raise WrongKey("options", problem="only a seat with a `policy` takes this.")
        elif not self.strategy:
            raise WrongKey("strategy", problem=f"this key is missing. {suggest('', STRATEGIES)}")
        elif self.persona and self.strategy != "persona" and not self.template:
            raise WrongKey("persona", problem=f"the strategy {self.strategy!r} shows no persona.")
        elif self.fields is False and STRATEGIES[self.strategy].fields:
            raise WrongKey("fields", problem=f"{self.strategy!r} without its fields is 'gto'.")
        return self

    @property
    def form(self) -> Form | None:
        if not self.strategy:
            return None
        usual = STRATEGIES[self.strategy]
        return replace(usual, fields=self.fields or usual.fields, tag=self.tag is not False)

    @property
    def kind(self) -> str:
        """The strategy, or the policy without the file or module that holds it."""
        return self.strategy or self.policy_name

    @property
    def is_built_in(self) -> bool:
        return self.policy in POLICIES


class Arm(Settings):
    seats: tuple[Seat, ...]

    @model_validator(mode="after")
    def _name_one_player_each(self) -> Self:
        first: dict[str, Seat] = {}
        for place, seat in enumerate(self.seats):
            if seat.name and first.setdefault(seat.name, seat) != seat:
                problem = f"{seat.name!r} is also the name of a seat with other settings."
                raise WrongKey("seats", place, "name", problem=problem)
        return self

    def players(self) -> list[str]:
        """A label for each seat. Seats with the same settings are one player."""
        several_models = len({seat.model for seat in self.seats} - {None}) > 1
        seats = {seat.name: seat for seat in self.seats if seat.name}
        labels = []
        for seat in self.seats:
            label = stem = (
                seat.name or f"{seat.model}/" * bool(seat.model and several_models) + seat.kind
            )
            number = 1
            while seats.setdefault(label, seat) != seat:
                label = f"{stem}-{(number := number + 1)}"
            labels.append(label)
        return labels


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

    @model_validator(mode="after")
    def _know_models(self) -> Self:
        for name, arm in self.poker.line_ups.items():
            for place, seat in enumerate(arm.seats):
                seats = "poker", *arm_path(name), "seats"
                require_model(seat.model, self.models, *seats, place, "model")
        return self


def arm_path(name: str | None) -> tuple[str, ...]:
    """The keys between `poker` and an arm's `seats`."""
    return ("arms", name) if name else ()
