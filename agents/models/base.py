"""What every backend is asked, and what it answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from sayso.agents.parsing.thinking import split_thinking
from sayso.core.errors import SaysoError

Stop = Literal["end", "length", "refusal"]
Capability = Literal["guided", "prefill", "probabilities", "seed"]

CAPABILITIES: dict[Capability, str] = {
    "guided": "guided decoding",
    "prefill": "prefill",
    "probabilities": "option probabilities",
    "seed": "seeds",
}
CHARACTERS_A_TOKEN = 3.5


class ContextExceeded(SaysoError):
    """The prompt is longer than the model can read. It ends the episode, not the run."""


class TryAgain(SaysoError):
    """A call failed in a way that may pass, such as a rate limit or a dropped connection."""

    def __init__(self, cause: str, *, after: float | None = None, reached: bool = True) -> None:
        super().__init__(cause)
        self.after, self.reached = after, reached


@dataclass(frozen=True, slots=True)
class Message:
    role: str
    content: str


@dataclass(frozen=True, slots=True)
class Request:
    messages: tuple[Message, ...]
    seed: int
    temperature: float | None
    top_p: float | None
    """Either is None for the backend's own default."""
    max_tokens: int
    pattern: str | None = None
    """A regular expression for the visible text that the model writes."""
    prefill: str = ""
    """The start of the reply, which the model goes on from."""
    options: tuple[str, ...] = ()
    """Answers whose probabilities are wanted. Each must open with a token of its own."""

    @property
    def needs(self) -> list[Capability]:
        asked: dict[Capability, object] = {
            "guided": self.pattern,
            "prefill": self.prefill,
            "probabilities": self.options,
        }
        return [name for name, wanted in asked.items() if wanted]

    @property
    def estimated_tokens(self) -> int:
        return estimated_tokens(self.prefill, *(message.content for message in self.messages))


@dataclass(frozen=True, slots=True)
class Reply:
    raw: str
    """Exactly what the model wrote: no prefill, nor reasoning that a server sent apart."""
    text: str
    """The visible part, prefill included."""
    reasoning: str | None = None
    """The private part, where the model has one."""
    reasoning_kind: Literal["raw", "summary"] | None = None
    stop: Stop = "end"
    prompt_tokens: int | None = None
    reply_tokens: int | None = None
    """Reasoning included."""
    guided: bool = False
    probabilities: dict[str, float] | None = None
    """For each option, the chance that the model opens with it. They need not add up to 1."""
    served_by: str | None = None
    """The model's name as the server gave it, which is often a dated version."""

    @classmethod
    def of_text(cls, raw: str, prefill: str = "") -> "Reply":
        """Of which nothing is known but what was written."""
        reasoning, text = split_thinking(prefill + raw)
        return cls(raw, text, reasoning, "raw" if reasoning else None)


@dataclass(frozen=True, slots=True)
class ModelVersion:
    """Exactly which model answered."""

    name: str
    revision: str | None = None
    parameters: int | None = None
    runtime: str | None = None


class Backend(Protocol):
    version: ModelVersion

    async def generate(self, request: Request) -> Reply:
        """One attempt. Retries, limits and the journal are the runner's."""

    async def close(self) -> None: ...


class Model(Protocol):
    """A model as a policy gets it. Calls are seeded, journalled and recorded with the step."""

    async def ask(
        self,
        prompt: str | Sequence[Mapping[str, str]],
        *,
        pattern: str | None = None,
        prefill: str = "",
        options: Sequence[str] = (),
        max_tokens: int | None = None,
    ) -> Reply:
        """`prompt` is a user's message, or a list of {"role": ..., "content": ...}.

        If the model is configured with `guided = true`, the reply is held to `pattern`.
        `max_tokens` can lower the limit that the config sets.
        """


def estimated_tokens(*texts: str) -> int:
    """A rough count, for where no tokenizer or server gives one."""
    return round(sum(map(len, texts)) / CHARACTERS_A_TOKEN)


def chat(turns: Sequence[str]) -> list[dict[str, str]]:
    """A prompt of the user's and the assistant's messages in turn."""
    return [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(turns)]
