"""Anthropic's protocol: a request as its body, and its answer as a reply."""

from typing import Any

from sayso.agents.models.base import Reply, Request, Stop
from sayso.agents.models.settings import ModelSettings
from sayso.agents.parsing.thinking import split_thinking

PATH = "/v1/messages"

_STOPS: dict[str, Stop] = {"end_turn": "end", "stop_sequence": "end", "refusal": "refusal"}
_CACHED = ("cache_creation_input_tokens", "cache_read_input_tokens")


def body_of(request: Request, settings: ModelSettings) -> dict[str, Any]:
    turns = [{"role": m.role, "content": m.content} for m in request.messages if m.role != "system"]
    # The API refuses a prefill that ends in white space.
    if prefill := request.prefill.rstrip():
        turns.append({"role": "assistant", "content": prefill})
    body = {"model": settings.name, "messages": turns, "max_tokens": request.max_tokens}
    system = "\n\n".join(m.content for m in request.messages if m.role == "system")
    return {**body, "system": system} if system else body


def reply_in(answer: Any, request: Request, settings: ModelSettings) -> Reply:
    def joined(kind: str, between: str) -> str:
        return between.join(block[kind] for block in answer["content"] if block["type"] == kind)

    raw, summary, usage = joined("text", ""), joined("thinking", "\n\n").strip(), answer["usage"]
    inline, visible = split_thinking(request.prefill.rstrip() + raw)
    return Reply(
        raw,
        visible,
        summary or inline,
        reasoning_kind="summary" if summary else "raw" if inline else None,
        stop=_STOPS.get(answer["stop_reason"], "length"),
        prompt_tokens=usage["input_tokens"] + sum(usage.get(name) or 0 for name in _CACHED),
        reply_tokens=usage["output_tokens"],
        served_by=answer["model"],
    )
