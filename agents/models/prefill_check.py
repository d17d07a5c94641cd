"""One small call that shows whether a served model really goes on from a prefill."""

from sayso.agents.models.base import Message, Reply, Request
from sayso.agents.models.settings import ModelSettings

# It breaks off inside a word, so no fresh answer opens as its continuation does.
_QUESTION = "List the months of the year in order, on one line, with commas between them."
_PREFILL, _REST = "Months: January, February, March, April, May, June, July, August, Sept", "ember"


def request(settings: ModelSettings) -> Request:
    temperature = None if settings.sent_temperature is None else 0.0
    return Request((Message("user", _QUESTION),), 0, temperature, None, 16, prefill=_PREFILL)


def problem(reply: Reply) -> str | None:
    if reply.raw.lstrip().startswith((_REST, ", Oct", "., Oct")):
        return None
    return (
        "this model does not go on from a prefill, which the run needs. "
        f"After {_PREFILL[-20:]!r} it wrote {reply.raw[:60]!r}."
    )
