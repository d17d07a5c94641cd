"""What a server's error means: try again, end the episode, a refusal, or stop the run."""

import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from enum import Enum, auto
from typing import Any


class Fault(Enum):
    PASSING = auto()
    CONTEXT = auto()
    REFUSAL = auto()
    NO_SYSTEM_MESSAGE = auto()
    QUOTA = auto()
    KEY = auto()
    MODEL = auto()
    REQUEST = auto()


class ErrorInBody(Exception):
    """An HTTP 200 that holds an error in place of a reply."""

    def __init__(self, status: int, error: object, *, billed: bool = False) -> None:
        super().__init__(status, error)
        self.status, self.error, self.billed = status, error, billed


# Providers agree on few status codes, so their wording decides first.
_QUOTA = re.compile(
    r"insufficient_quota|insufficient (balance|credits)|credit balance|billing_error"
    r"|billing_hard_limit|usage limits|key limit exceeded|perday",
    re.I,
)
_CONTEXT = re.compile(
    r"context_length_exceeded|context (length|size|window)|prompt is too long"
    r"|exceed context limit|input token count.*exceeds|maximum model length",
    re.I,
)
_REFUSAL = re.compile(
    r"content_filter|content_policy|invalid_prompt|cyber_policy|data_?inspection_?failed"
    r"|content exists risk|(prompt|input|content) (was|is) flagged",
    re.I,
)
_NO_SYSTEM_MESSAGE = re.compile(
    r"system (role|messages?|prompts?) (is |are )?not (supported|allowed)"
    r"|not support\W{1,3}system|developer instruction is not enabled",
    re.I,
)
_KEY = re.compile(r"api[ _]key|authentication", re.I)
_MODEL = re.compile(
    r"model_not_found|not a valid model|model.{0,120}(not exist|not found|unknown)|is pinned to",
    re.I,
)


def classify(status: int, body: str) -> Fault:
    if status == 402 or (status < 500 and _QUOTA.search(body)):
        return Fault.QUOTA
    if _NO_SYSTEM_MESSAGE.search(body):
        return Fault.NO_SYSTEM_MESSAGE
    if status in (408, 409, 429) or status >= 500:
        return Fault.CONTEXT if status >= 500 and _CONTEXT.search(body) else Fault.PASSING
    if status == 413 or _CONTEXT.search(body):
        return Fault.CONTEXT
    if _REFUSAL.search(body):
        return Fault.REFUSAL
    if status == 404 or _MODEL.search(body):
        return Fault.MODEL
    return Fault.KEY if status in (401, 403) or _KEY.search(body) else Fault.REQUEST


def message_in(error: Any) -> str:
    """The sentence in an error, however deep its provider wraps it."""
    if isinstance(error, list) and error:
        return message_in(error[0])
    if isinstance(error, Mapping):
        for key in ("error", "message", "detail"):
            if error.get(key):
                return message_in(error[key])
    return " ".join(str(error or "no message").split())


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds that a server asks us to wait, as a number or until a date."""
    value = headers.get("retry-after", "")
    if re.fullmatch(r"\d+(\.\d+)?", value):
        return float(value)
    try:
        return max(parsedate_to_datetime(value).timestamp() - time.time(), 0)
    except ValueError:
        return None
