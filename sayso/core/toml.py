"""TOML as people type it, with a hint at the usual slips."""

import re
import tomllib
from collections.abc import Callable, Mapping
from typing import Any

from sayso.core.errors import BadInput

MAX_DEPTH = 32

# tomllib takes time with the square of a key's parts.
_PART = r"""(?:[\w-]++|"[^"\n]*+"|'[^'\n]*+')"""
_DEEP_KEY = re.compile(rf"(?:^|[\[{{,])[ \t]*+(?:{_PART}[ \t]*+\.[ \t]*+){{{MAX_DEPTH}}}", re.M)


def parse_toml(text: str, source: str, parse_float: Callable[[str], Any] = float) -> dict[str, Any]:
    if _DEEP_KEY.search(text):
        raise _too_deep(source)
    try:
        document = tomllib.loads(text, parse_float=parse_float)
    except (ValueError, RecursionError) as error:
        hint = ""
        if set("“”‘’") & set(text):  # noqa: RUF001
            hint = ' Quotes must be straight ("), not curly.'
        elif text.lstrip().startswith("```"):
            hint = " Take the lines with ``` out."
        elif "\\" in str(error) or "hex value" in str(error):
            hint = " In a path, write / or put it in single quotes."
        elif "\xa0" in text:
            hint = " The file has no-break spaces; use plain ones."
        elif "Invalid value" in str(error):
            hint = " Text goes in quotes; true and false are lower case."
        raise BadInput(f"{source}: not valid TOML: {error}.{hint}") from None
    refuse_deep(document, source)
    return document


def refuse_deep(document: Mapping[str, Any], source: str) -> None:
    """Checking or copying tables that are nested without end would overflow the stack."""
    level: list[Any] = [document]
    for _ in range(MAX_DEPTH + 1):
        inner = (x.values() if isinstance(x, Mapping) else x for x in level)
        level = [x for values in inner for x in values if isinstance(x, Mapping | list)]
    if level:
        raise _too_deep(source)


def _too_deep(source: str) -> BadInput:
    return BadInput(f"{source}: its tables are nested past the limit of {MAX_DEPTH} levels.")
