"""`{{ name }}` in a scenario's texts."""

import re
from collections.abc import Collection, Mapping

from sayso.core.errors import suggest
from sayso.core.settings import plain_key

_PLACEHOLDER = re.compile(r"\{\{([^{}]*)\}\}")
_HALF_WRITTEN = re.compile(r"\{+ *([A-Za-z_]\w*) *\}+")


def names_in(text: str) -> set[str]:
    return {plain_key(name) for name in _PLACEHOLDER.findall(text)}


def problem_with(text: str, known: Collection[str]) -> str | None:
    if unknown := sorted(names_in(text).difference(known)):
        return f"unknown placeholder {unknown[0]!r}. {suggest(unknown[0], known)}"
    if found := _HALF_WRITTEN.search(_PLACEHOLDER.sub("", text)):
        return f"{found[0]} would stay as it is. A placeholder is written {{{{ {found[1]} }}}}."
    return None


def fill(text: str, values: Mapping[str, str]) -> str:
    """
    >>> fill("Keep {{ secret }}.", {"secret": "X"})
    'Keep X.'
    """
    return _PLACEHOLDER.sub(lambda found: values[plain_key(found[1])], text).strip()
