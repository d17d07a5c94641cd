"""Giving a fresh policy the memory that it had, by showing it its earlier turns again."""

import copy
import inspect
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from sayso.agents.models.base import Reply
from sayso.agents.policy import Policy, Turn
from sayso.fidelity.records import Call


class Recalled(NamedTuple):
    turn: Turn
    calls: Sequence[Call]


@dataclass(frozen=True)
class _Recorded:
    """Any model, as it answered then."""

    calls: Iterator[Call]

    async def ask(self, prompt: object, **_: Any) -> Reply:
        if (call := next(self.calls, None)) is None:
            raise ValueError(
                "Shown an earlier turn again, it asks its model more than it did then."
            )
        return call.reply


@dataclass(frozen=True)
class Reminded:
    policy: Policy
    earlier: Sequence[Recalled]

    async def act(self, turn: Turn) -> object:
        for then, calls in self.earlier:
            models = dict.fromkeys(turn.models, _Recorded(iter(calls)))
            await self._act(replace(then, models=models, rng=copy.copy(then.rng)))
        return await self._act(turn)

    async def _act(self, turn: Turn) -> object:
        answer = self.policy.act(turn)
        return await answer if inspect.isawaitable(answer) else answer
