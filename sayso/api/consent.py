"""Where the user's keys may go, when it is a stored run and not the user who names the URL.

A run's file cannot vouch for itself. So the pairs of a variable and a URL that the user has written
in a config, or agreed to, are remembered in the user's own state folder.
"""

import hashlib
import os
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import platformdirs

from sayso.agents.models.served.keys import read_key, variable_of
from sayso.agents.models.settings import ModelSettings
from sayso.core.errors import BadInput
from sayso.core.text import printable
from sayso.store.reader import StoredRun

TRUST = "SAYSO_TRUST"
"""The environment variable that lists, with commas, the URLs and models that the user trusts."""

_HOME_URLS = {"openai": "https://api.openai.com/v1", "anthropic": "https://api.anthropic.com"}


class Permission(NamedTuple):
    """Something that a model's settings ask of the user's machine."""

    subject: str
    """A URL, or the name of a model that runs its own code."""
    variable: str | None = None
    """That of the key which goes to the URL."""

    @property
    def words(self) -> str:
        if self.variable:
            return f"the key in {self.variable} goes to {self.subject}"
        return f"the code of the model {self.subject} is run on this machine"

    @property
    def record(self) -> Path:
        name = hashlib.sha256(ascii(tuple(self)).encode()).hexdigest()[:32]
        return platformdirs.user_state_path("sayso") / "trusted" / name


def permission_for(settings: ModelSettings) -> Permission | None:
    """None if the settings need none: a provider's own URL, or a model without code."""
    if not settings.row.is_served:
        return Permission(settings.name) if settings.trust_remote_code else None
    if settings.base_url is None or _same(settings.base_url, _home_url(settings)):
        return None
    return Permission(settings.base_url, variable_of(settings))


def remember(models: Mapping[str, ModelSettings]) -> None:
    """Record what these settings ask for as the user's own wish."""
    for permission in filter(None, map(permission_for, models.values())):
        with suppress(OSError):  # then the user is asked next time
            permission.record.parent.mkdir(parents=True, exist_ok=True)
            permission.record.write_text(f"{permission.words}\n", "utf-8")


def remember_if_played_here(stored: StoredRun) -> None:
    """Format 1 remembered nothing. Its run is the user's if it lies beside its config's folder."""
    if stored.format > 1 or not stored.header.folder:
        return
    named, run = Path(stored.header.folder), stored.folder.resolve()
    with suppress(OSError, ValueError):
        has_config = (named / f"{stored.header.name}.toml").is_file()
        is_near = named in run.parents[:2] or named / "runs" in run.parents
        is_beside = is_near and named != Path(run.anchor)
        is_mine = all(_is_mine(path) for path in (named, run))
        if named == named.resolve() and (has_config or is_beside) and is_mine:
            remember(stored.header.settings())


def require_consent(
    models: Mapping[str, ModelSettings], tell: Callable[[str], None], *, may_ask: bool
) -> None:
    """Name each key and its URL, and refuse what the user has not agreed to."""
    for alias, settings in models.items():
        if settings.row.is_served:
            if not _has_key(settings):
                continue
            url = settings.base_url or _home_url(settings)
            tell(f"models.{alias}: {Permission(url, variable_of(settings)).words}.")
        permission = permission_for(settings)
        if permission is None or os.path.isfile(permission.record):  # noqa: PTH113
            continue
        request = f"The stored run asks, for models.{alias}, that {permission.words}."
        if not (_is_listed(permission) or (may_ask and _agrees(request))):
            raise BadInput(
                f"{request} You have not allowed that on this machine, so nothing was sent. If you "
                f"trust it, set {TRUST}={permission.subject} and give the command again."
            )
        remember({alias: settings})


def _home_url(settings: ModelSettings) -> str:
    """The SDKs take a URL from the user's own environment where the config gives none."""
    protocol = settings.row.protocol
    from_environment = os.environ.get(f"{protocol.upper()}_BASE_URL")
    return settings.row.base_url or from_environment or _HOME_URLS[protocol]


def _has_key(settings: ModelSettings) -> bool:
    with suppress(BadInput):  # opening the backend says what is wrong with the key
        return read_key(settings) is not None
    return False


def _same(url: str, other: str) -> bool:
    return url.rstrip("/").removesuffix("/v1") == other.strip().rstrip("/").removesuffix("/v1")


def _is_listed(permission: Permission) -> bool:
    return any(_same(permission.subject, each) for each in os.environ.get(TRUST, "").split(","))


def _agrees(request: str) -> bool:
    if not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
        return False
    print(printable(request), "Allow that? [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def _is_mine(path: Path) -> bool:
    return not hasattr(os, "getuid") or path.stat().st_uid == os.getuid()
