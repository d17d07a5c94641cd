"""How providers differ, as data."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from sayso.agents.models.base import Capability


@dataclass(frozen=True)
class Prefill:
    """How a server is told to go on with a trailing assistant message."""

    message: Mapping[str, Any] = field(default_factory=dict)
    body: Mapping[str, Any] = field(default_factory=dict)
    path: str | None = None
    """Takes the place of the base URL's /v1."""
    echoed: bool = False
    """Whether the server repeats the prefill before it goes on."""


@dataclass(frozen=True, kw_only=True)
class Provider:
    protocol: Literal["local", "openai", "anthropic"] = "openai"
    base_url: str | None = None
    """None leaves it to the SDK, which reads its own environment variable."""
    key_variable: str | None = None
    needs_key: bool = False
    """Unless the config gives another URL."""
    token_limit: str = "max_tokens"
    sampling: bool = True
    """Whether temperature and top_p are sent."""
    seed: bool = False
    probabilities: bool = False
    prefill: Prefill | None = None
    """Some models lack it even so, and each is checked before its first use."""
    pattern_field: tuple[str, ...] = ()
    """Where in a request the regular expression of guided decoding goes."""
    summarised: str = "(?!)"
    """A pattern for the names of models whose reasoning comes back as a summary."""

    @property
    def is_served(self) -> bool:
        return self.protocol != "local"

    @property
    def capabilities(self) -> frozenset[Capability]:
        has: dict[Capability, object] = {
            "guided": self.pattern_field or not self.is_served,
            "prefill": self.prefill,
            "probabilities": self.probabilities,
            "seed": self.seed,
        }
        return frozenset(name for name, present in has.items() if present)


PROVIDERS = {
    "transformers": Provider(protocol="local", seed=True, probabilities=True, prefill=Prefill()),
    "openai": Provider(
        key_variable="OPENAI_API_KEY",
        needs_key=True,
        token_limit="max_completion_tokens",
        seed=True,
        probabilities=True,
    ),
    "anthropic": Provider(
        protocol="anthropic",
        key_variable="ANTHROPIC_API_KEY",
        needs_key=True,
        sampling=False,
        prefill=Prefill(),
        summarised="",
    ),
    "gemini": Provider(
        base_url="https://generativelanguage.googleapis.com/v1beta/openai",
        key_variable="GEMINI_API_KEY",
        needs_key=True,
        prefill=Prefill(),
        summarised="gemini",
    ),
    "deepseek": Provider(
        base_url="https://api.deepseek.com",
        key_variable="DEEPSEEK_API_KEY",
        needs_key=True,
        probabilities=True,
        prefill=Prefill(message={"prefix": True}, path="/beta"),
    ),
    "openrouter": Provider(
        base_url="https://openrouter.ai/api/v1",
        key_variable="OPENROUTER_API_KEY",
        needs_key=True,
        seed=True,
        probabilities=True,
        prefill=Prefill(),
        summarised="anthropic/|google/gemini|openai/(?!gpt-oss)",
    ),
    "vllm": Provider(
        base_url="http://127.0.0.1:8000/v1",
        key_variable="VLLM_API_KEY",
        seed=True,
        probabilities=True,
        prefill=Prefill(body={"continue_final_message": True, "add_generation_prompt": False}),
        pattern_field=("structured_outputs", "regex"),
    ),
    "llama.cpp": Provider(
        base_url="http://127.0.0.1:8080/v1",
        key_variable="LLAMA_API_KEY",
        seed=True,
        probabilities=True,
        prefill=Prefill(echoed=True),
    ),
    "ollama": Provider(
        base_url="http://127.0.0.1:11434/v1",
        key_variable="OLLAMA_API_KEY",
        seed=True,
        probabilities=True,
        prefill=Prefill(echoed=True),
    ),
}
