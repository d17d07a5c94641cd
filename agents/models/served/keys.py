"""API keys: read from the environment, and kept out of everything that is stored or shown."""

import os

from sayso.agents.models.settings import ModelSettings
from sayso.core.errors import BadInput

# A shorter one is a placeholder, such as "ollama", and may well be a word in a reply.
_SHORTEST_SECRET = 12


def variable_of(settings: ModelSettings) -> str:
    return settings.api_key_env or str(settings.row.key_variable)


def read_key(settings: ModelSettings) -> str | None:
    variable = variable_of(settings)
    key = os.environ.get(variable, "").strip()
    if not key and (settings.api_key_env or (settings.row.needs_key and not settings.base_url)):
        raise BadInput(f"the environment variable {variable} is not set. Put the API key in it.")
    if not (key.isascii() and key.isprintable()):
        raise BadInput(f"the environment variable {variable} holds characters that no key has.")
    return key or None


def without_key(text: str, key: str | None, *, any_length: bool = False) -> str:
    """Servers quote a key in their errors, and one that echoes may put it in a reply."""
    secret = key and (any_length or len(key) >= _SHORTEST_SECRET)
    return text.replace(key, "[API key]") if key and secret else text
