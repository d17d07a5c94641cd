"""The words in which servers say why a reply ended."""

from typing import Any

from sayso.agents.models.base import Stop
from sayso.agents.models.served.faults import ErrorInBody

_WORDS: dict[Stop, str] = {
    "end": "stop eos eos_token end end_turn stop_sequence complete tool_calls tool_use "
    "function_call",
    "length": "length max_tokens max_output_tokens model_length model_context_window_exceeded",
    "refusal": "refusal content_filter safety recitation prohibited_content blocklist spii "
    "sensitive guardrail_intervened",
}
_STOPS = {word: stop for stop, words in _WORDS.items() for word in words.split()}
_BROKEN_OFF = (
    "error",
    "abort",
    "aborted",
    "cancelled",
    "network_error",
    "timeout",
    "insufficient_system_resource",
)
_LONGEST = 80


def stop_of(reason: Any) -> Stop:
    """Our word for a finish reason. An unknown one stays as it came, and never passes for an end.

    Raises `ErrorInBody` for a reply that the server broke off, which is tried again.

    >>> stop_of("MAX_TOKENS"), stop_of("content_filter: SPII"), stop_of("pause_turn")
    ('length', 'refusal', 'pause_turn')
    """
    if _word(reason) in _BROKEN_OFF:
        raise ErrorInBody(500, f"the reply was broken off: {reason}")
    return logged_stop(reason)


def logged_stop(reason: Any) -> Stop:
    """Our word for a finish reason in a log, where nothing can be tried again."""
    if not reason:
        return "end"
    return _STOPS.get(_word(reason), str(reason)[:_LONGEST])


def _word(reason: Any) -> str:
    return str(reason).partition(":")[0].strip().lower()
