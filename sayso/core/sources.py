"""Collecting the user's files that a config names, so that its run can hold them."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_COLLECTED: ContextVar[dict[str, str] | None] = ContextVar("collected sources", default=None)


@contextmanager
def collecting_sources() -> Iterator[dict[str, str]]:
    """Gives the texts that are noted meanwhile, by their paths as the config spells them."""
    collected: dict[str, str] = {}
    token = _COLLECTED.set(collected)
    try:
        yield collected
    finally:
        _COLLECTED.reset(token)


def note_source(path: str, text: str) -> None:
    collected = _COLLECTED.get()
    if collected is not None:
        collected[path] = text
