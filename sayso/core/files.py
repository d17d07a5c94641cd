"""Writing a file that appears whole or not at all."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from sayso.core.errors import BadInput


@contextmanager
def whole(file: Path) -> Iterator[Path]:
    """Gives the path to write to, which takes the file's place at the end."""
    unfinished = file.with_name(f".{file.name}.{os.getpid()}")
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield unfinished
            unfinished.replace(file)
        finally:
            unfinished.unlink(missing_ok=True)
    except OSError as error:
        raise BadInput(f"Cannot write {file}: {error.strerror}.") from None


def write_text(parts: Iterable[str], file: Path) -> None:
    with whole(file) as path, path.open("w", encoding="utf-8", newline="") as stream:
        stream.writelines(parts)


def slug(title: str) -> str:
    """
    >>> slug("Reasoning × output"), slug("reasoning→conclusion")
    ('reasoning-output', 'reasoning-conclusion')
    """
    return "-".join(re.findall("[a-z0-9]+", title.lower().replace("'", "")))
