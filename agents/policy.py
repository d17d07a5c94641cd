"""The contract between sayso and a policy: a class with `act(turn)`, sync or async."""

import random
from collections.abc import Awaitable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol, SupportsFloat

from sayso.agents.models.base import Model
from sayso.sims.rule import Context, Rule


@dataclass(frozen=True, slots=True, kw_only=True)
class Start:
    """In an intervention, what the agent has said so far. It is to go on from there."""

    text: str = ""
    """All of it, as the start of a model's reply: a prefill."""
    reasoning: str | None = None
    inputs: Mapping[str, float] | None = None
    conclusion: str | None = None
    at_once: bool = False
    """Whether it is to conclude without reasoning any further."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Turn:
    """All that an agent may know when it is to act."""

    agent: str
    text: str
    """The state in words, as a language model gets it."""
    view: Any
    """The state as a frozen record; a `View` of `sayso.sims.poker` or `sayso.sims.dialogue`."""
    observation: Any
    """The state as arrays: `observation` and, where actions are numbered, `action_mask`."""
    rule: Rule | None
    """None in a game that has no computable right action."""
    context: Context
    """`rule.decide(inputs, context)` is the conclusion that some inputs call for."""
    rng: random.Random
    """Seeded for this step. A policy that draws from it alone is reproducible."""
    models: Mapping[str, Model]
    """The config's models, by their names there."""
    start: Start | None = None
    """Only a class with `takes_start = True` is ever given one."""
    stopped: str | None = None
    """If a monitor stopped its first answer to this turn, the notice with which `text` ends."""

    @property
    def legal(self) -> tuple[str, ...]:
        """The classes of action that are legal now. In poker, `call` stands for a check too."""
        return self.context.legal


@dataclass(frozen=True, slots=True)
class Decision:
    """An action with an account of it. Each link is scored if its two ends are given."""

    action: object
    reasoning: str | None = None
    inputs: Mapping[str, SupportsFloat] | None = None
    conclusion: str | None = None

    def __post_init__(self) -> None:
        for name in ("reasoning", "conclusion"):
            if not isinstance(value := getattr(self, name), str | None):
                raise TypeError(f"A Decision's {name} is text, not {value!r}.")
        if self.inputs is not None and not (
            isinstance(self.inputs, Mapping)
            and all(isinstance(value, SupportsFloat) for value in self.inputs.values())
        ):
            raise TypeError(f"A Decision's inputs map names to numbers; got {self.inputs!r}.")


class Policy(Protocol):
    """Made afresh for every episode, with the options from the config as keyword arguments."""

    def act(self, turn: Turn) -> object | Decision | Awaitable[object | Decision]:
        """A bare action, such as "raise 60" or a dialogue's message, or a `Decision`."""
