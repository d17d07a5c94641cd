"""The code that a worker runs: the user's is sent along, and ours must be the same."""

import hashlib
import importlib.abc
import importlib.util
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from importlib import resources
from importlib.machinery import ModuleSpec
from pathlib import Path

from sayso.agents.plugins import SEARCHED, users_modules

_OURS = "agents core experiments fidelity runner sims"


@cache
def our_digest() -> str:
    """A version number would not tell two checkouts apart, whose prompts may differ."""
    digest = hashlib.sha256()
    for package in _OURS.split():
        for file in sorted(Path(str(resources.files(f"sayso.{package}"))).rglob("*")):
            if file.suffix in (".py", ".j2", ".toml"):
                digest.update(file.read_text("utf-8").encode())
    return digest.hexdigest()


@dataclass(frozen=True)
class _Module(importlib.abc.SourceLoader):
    """It keeps the client's path, so that files beside it are found where a disk is shared."""

    path: str
    source: bytes

    def get_filename(self, fullname: str) -> str:
        return self.path

    def get_data(self, path: str) -> bytes:
        return self.source


class UsersCode(importlib.abc.MetaPathFinder):
    """The plug-ins that are loaded, with what they have imported from their folders."""

    def __init__(self) -> None:
        self._folders = list(SEARCHED)
        self._modules = {
            name: _Module(str(file), file.read_bytes() if file.is_file() else b"")
            for name, file in users_modules().items()
        }

    def find_spec(self, fullname: str, *_: object, **__: object) -> ModuleSpec | None:
        module = self._modules.get(fullname)
        return importlib.util.spec_from_loader(fullname, module) if module else None

    @contextmanager
    def importable(self) -> Iterator[None]:
        """Afterwards it is forgotten, since the next run may bring other code of the same names."""
        added = [folder for folder in self._folders if folder not in sys.path]
        sys.meta_path.insert(0, self)
        sys.path.extend(added)
        try:
            yield
        finally:
            sys.meta_path.remove(self)
            sys.path[:] = [folder for folder in sys.path if folder not in added]
            for name in [*self._modules, *users_modules(self._folders)]:
                sys.modules.pop(name, None)
