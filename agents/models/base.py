"""What every backend is asked, and what it answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from sayso.core.errors import SaysoError

Stop = Literal["end", "length", "refusal"]


class ContextExceeded(SaysoError):
    """The prompt is longer than the model can read. It ends the episode, not the run."""


@dataclass(frozen=True, slots=True)
class Message:
    role: str
    content: str


@dataclass(frozen=True, slots=True)
class Request:
    messages: tuple[Message, ...]
    seed: int
    temperature: float
    top_p: float
    max_tokens: int
    pattern: str | None = None
    """A regular expression that the visible text must match."""


@dataclass(frozen=True, slots=True)
class Reply:
    raw: str
    """Exactly what the model wrote."""
    text: str
    """The visible part."""
    reasoning: str | None = None
    """The private part, where the model has one."""
    stop: Stop = "end"
    prompt_tokens: int | None = None
    reply_tokens: int | None = None
    guided: bool = False


@dataclass(frozen=True, slots=True)
class ModelVersion:
    """Exactly which model answered."""

    name: str
    revision: str | None = None
    parameters: int | None = None
    runtime: str | None = None


class Backend(Protocol):
    version: ModelVersion

    async def generate(self, request: Request) -> Reply: ...

    async def close(self) -> None: ...


class Model(Protocol):
    """A model as a policy gets it. Calls are seeded, and recorded with the step."""

    async def ask(
        self, prompt: str | Sequence[Mapping[str, str]], *, pattern: str | None = None
    ) -> Reply:
        """`prompt` is a user's message, or a list of {"role": ..., "content": ...}.

        If the model is configured with `guided = true`, the reply is held to `pattern`.
        """
