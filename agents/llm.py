"""The policy that asks a language model."""

from sayso.agents.parsing.actions import read_action
from sayso.agents.policy import Turn
from sayso.agents.strategies import Prompter


class LanguageModelPolicy:
    """It hands over the action alone. The rest of the reply is read when the run is scored."""

    def __init__(self, model: str, prompter: Prompter) -> None:
        self._model, self._prompter = model, prompter

    async def act(self, turn: Turn) -> object:
        prompt = self._prompter.prompt(turn.text)
        reply = await turn.models[self._model].ask(prompt, pattern=self._prompter.pattern)
        # A reply that was cut off might have gone on to change its mind.
        return read_action(reply.text, turn.legal) if reply.stop == "end" else None
