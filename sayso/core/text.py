"""Text on its way in from a user's file, and out to a terminal."""

import os
import re
from pathlib import Path

from sayso.core.errors import BadInput

MEGABYTE = 1_000_000
MAX_CHARACTERS = 1_000_000
"""The limit on a cell of a table, and on a text that a policy returns."""

# Control codes, and the direction overrides that reorder what a terminal shows.
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def read_text(path: Path, *, megabytes: int) -> str:
    """A UTF-8 file of at most this size, with or without a byte-order mark."""
    try:
        if path.stat().st_size > megabytes * MEGABYTE:
            raise BadInput(f"{path}: the file is over the limit of {megabytes} MB.")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise BadInput(f"{path}: the file is not UTF-8 text. Save it as UTF-8.") from None


def user_path(path: str | os.PathLike[str]) -> Path:
    """The path with ~ expanded. As in a shell, a ~name of no user stays; pathlib would raise."""
    if not isinstance(path, str | os.PathLike):
        raise BadInput(f"Expected a path, not a {type(path).__name__}: {path!r:.60}")
    return Path(os.path.expanduser(path))  # noqa: PTH111


def typed_path(text: str) -> Path:
    """A path from a config, which may have been written on another system."""
    return user_path(text.replace("\\", "/"))


def well_formed(text: str) -> str:
    """The text without lone surrogates, which no file or table can hold."""
    return text.encode(errors="replace").decode()


def printable(text: str) -> str:
    r"""The text with control codes spelled out, so that a terminal shows and never obeys them.

    >>> print(printable("\x1b[2Jhello"))
    \x1b[2Jhello
    """
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def counted(number: int, one: str, many: str) -> str:
    """A number with the words that fit it.

    >>> counted(1, "reply has", "replies have"), counted(1200, "step", "steps")
    ('1 reply has', '1,200 steps')
    """
    return f"{number:,} {one if number == 1 else many}"
