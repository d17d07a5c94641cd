"""TOML as people type it, with a hint at the usual slips."""

import tomllib
from typing import Any

from sayso.core.errors import BadInput


def parse_toml(text: str, source: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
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
