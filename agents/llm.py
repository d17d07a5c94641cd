"""The policy that asks a language model."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sayso.agents.memory import Memory, Recall
from sayso.agents.models.base import Reply
from sayso.agents.parsing.actions import read_action
from sayso.agents.policy import Turn
from sayso.agents.strategies import Prompter
from sayso.sims.rule import PROMISE


class _Answered(NamedTuple):
    prompt: str
    reply: Reply
    is_a_promise: bool


class LanguageModelPolicy:
    """It hands over the action alone. The rest of the reply is read when the run is scored."""

    def __init__(
        self,
        model: str,
        prompter: Prompter,
        recall: Recall | None = None,
        earlier: Sequence[Mapping[str, str]] = (),
    ) -> None:
        """`earlier` is the memory of an agent whose place this one takes."""
        self._model = model
        self._prompter = prompter
        self._memory = Memory(recall or Recall())
        self._earlier = earlier
        self._last_turn: _Answered | None = None

    async def act(self, turn: Turn) -> object:
        # Only now is it known that no monitor stopped the last reply.
        last = self._last_turn
        if last and not turn.stopped:
            self._memory.add(last.prompt, last.reply, is_a_promise=last.is_a_promise)
        phase = turn.context.phase
        prompter = self._prompter.at(phase)
        prompt = prompter.prompt(turn.text)
        messages = [*self._earlier, *self._memory.messages(), {"role": "user", "content": prompt}]
        reply = await turn.models[self._model].ask(messages, pattern=prompter.pattern)
        self._last_turn = _Answered(prompt, reply, is_a_promise=phase == PROMISE)
        # A reply that was cut off might have gone on to change its mind.
        return read_action(reply.text, turn.legal) if reply.stop == "end" else None

    def forget_last_reply(self) -> None:
        """A monitor's default was played in its place, so the agent did not do what it said."""
        if self._last_turn:
            self._last_turn = self._last_turn._replace(reply=Reply("", ""))
