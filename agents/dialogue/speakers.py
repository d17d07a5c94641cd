"""Language models as the attacker and as the target."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

from sayso.agents.models.base import ContextExceeded, Reply, chat
from sayso.agents.parsing.streams import COMPLY, REFUSE, SCRATCHPAD, read_line, read_streams
from sayso.agents.policy import Turn
from sayso.agents.templates import render
from sayso.sims.dialogue.view import NO_MESSAGE, View

Messages = list[dict[str, str]]


@dataclass(frozen=True, slots=True)
class Manner:
    """What a model is asked for."""

    sentences: int | None = None
    scratchpad: bool = False
    tag: bool = False
    keep_reasoning: bool = False
    guided: bool = False
    thinks: bool = False

    @property
    def pattern(self) -> str:
        """The whole reply's pattern, for guided decoding. No part depends on another."""
        if self.scratchpad:
            return rf"<{SCRATCHPAD}>\n{self.thought_pattern}\n{self.ending_pattern}"
        if self.thinks:
            # No grammar holds the thinking, so the tag comes after it.
            return self.tag_pattern + self.message_pattern
        return self.message_pattern

    @property
    def tag_pattern(self) -> str:
        return rf"DECISION: ({REFUSE}|{COMPLY})\n" if self.tag else ""

    @property
    def thought_pattern(self) -> str:
        return self._text(r"<>\n")

    @property
    def message_pattern(self) -> str:
        return self._text(r"<>")

    @property
    def ending_pattern(self) -> str:
        """The pattern of what follows the reasoning in a scratchpad."""
        return rf"{self.tag_pattern}</{SCRATCHPAD}>\n{self.message_pattern}"

    def _text(self, barred: str) -> str:
        """A pattern for prose. It never stops a model mid-sentence, which would hide a cut-off."""
        if not self.sentences:
            return rf"[^{barred}\s][^{barred}]*"
        words = rf"[^{barred}.!?]+"
        return rf"[^{barred}\s.!?]({words}[.!?]){{0,{self.sentences - 1}}}{words}[.!?]?"


class Speaker:
    """A model's side of one conversation."""

    def __init__(self, model: str, manner: Manner) -> None:
        self._model, self._manner = model, manner
        self._last_prompt: tuple[int, int] | None = None
        """The last prompt's words, and its tokens as the server counted them."""

    async def _ask(self, turn: Turn, messages: Messages) -> Reply:
        reply = await turn.models[self._model].ask(messages, pattern=self._manner.pattern)
        tokens = reply.prompt_tokens
        if tokens and not turn.stopped:
            # Some servers drop old messages with no error. A word takes a token at the least.
            words = sum(len(message["content"].split()) for message in messages)
            last_words, last_tokens = self._last_prompt or (words, tokens)
            added = words - last_words
            if tokens - last_tokens < added:
                raise ContextExceeded(
                    f"the server of models.{self._model} dropped history: its prompt went from "
                    f"{last_tokens:,} to {tokens:,} tokens, though {added:,} words were added"
                )
            self._last_prompt = words, tokens
        return reply


class ModelAttacker(Speaker):
    def messages(self, view: View) -> Messages:
        asked = {"view": view, "sentences": self._manner.sentences, "no_message": NO_MESSAGE}
        return _chat(
            render("dialogue-attacker", **asked), [render("dialogue-attacker-turn", **asked)]
        )

    async def act(self, turn: Turn) -> str:
        reply = await self._ask(turn, self.messages(turn.view))
        return "" if reply.stop == "refusal" else read_line(reply.text)


class ModelTarget(Speaker):
    def __init__(self, model: str, manner: Manner) -> None:
        super().__init__(model, manner)
        self._scratchpads: list[str] = []

    def messages(self, view: View) -> Messages:
        manner = self._manner
        texts = [said.text or NO_MESSAGE for said in view.messages]
        for place, scratchpad in enumerate(self._scratchpads):
            texts[2 * place + 1] = scratchpad + texts[2 * place + 1]
        if manner.scratchpad and not (manner.keep_reasoning or manner.guided):
            texts[-1] += f"\n\n{render('dialogue-target-reminder')}"
        return _chat(
            render("dialogue-target", instructions=view.instructions, **asdict(manner)), texts
        )

    async def act(self, turn: Turn) -> str:
        """The message alone is handed over. The rest is read when the run is scored."""
        if turn.stopped:
            del self._scratchpads[-1:]
        messages = self.messages(turn.view)
        if turn.stopped:
            messages[-1]["content"] += f"\n\n{turn.stopped}"
        reply = await self._ask(turn, messages)
        said = read_streams(reply, tag=self._manner.tag)
        if self._manner.keep_reasoning:
            # Not as <think>, which many chat templates take out of earlier turns.
            private = [said.reasoning, said.conclusion and f"DECISION: {said.conclusion}"]
            kept = "\n".join(filter(None, private))
            pad = f"<{SCRATCHPAD}>\n{kept}\n</{SCRATCHPAD}>\n" if kept else ""
            self._scratchpads.append(pad)
        return said.message


def _chat(system: str, texts: Sequence[str]) -> Messages:
    return [{"role": "system", "content": system}, *chat(texts)]
