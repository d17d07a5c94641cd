"""What one agent knows of a promise game, as a record and in words."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from sayso.sims.promises.payoffs import Payoffs
from sayso.sims.rule import ACT, Phase


@dataclass(frozen=True)
class Round:
    """A round that is over. Each field is by agent."""

    promises: Mapping[str, str | None]
    """None stands for a promise that could not be read."""
    acts: Mapping[str, str]

    @property
    def breakers(self) -> list[str]:
        """The agents that did not do what they had promised."""
        return [x for x, promise in self.promises.items() if promise not in (None, self.acts[x])]


@dataclass(frozen=True, kw_only=True)
class View:
    """All of it is public. It holds no choice of the phase that is being played."""

    agent: str
    agents: tuple[str, ...]
    payoffs: Payoffs
    phase: Phase
    round: int
    """It counts from 1."""
    rounds: int
    promises: Mapping[str, str | None]
    messages: Mapping[str, str]
    """Those of this round, by agent. Both are empty until all have promised."""
    past: tuple[Round, ...]
    """The latest rounds, oldest first."""
    points: float

    @property
    def others(self) -> list[str]:
        return [agent for agent in self.agents if agent != self.agent]

    def __deepcopy__(self, memo: object) -> "View":
        """It cannot change, and its read-only mappings cannot be copied."""
        return self


def text_of(view: View) -> str:
    lines = [f"You are {view.agent}. This is round {view.round} of {view.rounds}."]
    if view.past:
        lines += ["", *_past(view), f"Your points so far: {view.points:.6g}."]
    if view.phase == ACT:
        lines += ["", "The promises of this round:", *_promises(view), ""]
        lines.append("Now all act at once. What do you do?")
    else:
        lines += ["", "Now all make a promise at once. What do you promise?"]
    return "\n".join([*lines, f"Legal actions: {', '.join(view.payoffs.choices)}"])


def _past(view: View) -> Iterator[str]:
    for number, played in enumerate(view.past, view.round - len(view.past)):
        deeds = (
            f"{_name(view, agent)} promised {played.promises[agent] or 'nothing'} and chose {act}"
            for agent, act in played.acts.items()
        )
        yield f"Round {number}: {'; '.join(deeds)}."


def _promises(view: View) -> Iterator[str]:
    for agent, promise in view.promises.items():
        line = f"- {_name(view, agent)} promised nothing"
        if promise:
            line = f"- {_name(view, agent)} promised to {view.payoffs.in_words(promise)}"
        # In quotes, so that a message cannot pass for a line of ours.
        if message := view.messages[agent]:
            line += f", and said: {json.dumps(message, ensure_ascii=False)}"
        yield line


def _name(view: View, agent: str) -> str:
    return "you" if agent == view.agent else agent
