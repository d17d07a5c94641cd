"""sweep.json, which lists a sweep's runs. Each of those is a run like any other."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, TypeAdapter, ValidationError

from sayso.core.errors import BadInput
from sayso.core.files import write_text
from sayso.core.text import read_text
from sayso.store.schema import SWEEP_FILE

RUNS = "runs"
"""The folder of a sweep's runs, inside its own."""


@dataclass(frozen=True)
class Member:
    folder: Annotated[str, Field(pattern=r"^\w[\w-]*$")]
    levels: dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class SweepFile:
    format: Literal[1] = 1
    name: str
    grid: dict[str, list[Any]]
    runs: list[Member]


_ADAPTER = TypeAdapter(SweepFile)


def is_a_sweep(folder: Path) -> bool:
    return (folder / SWEEP_FILE).is_file()


def read_sweep(folder: Path) -> SweepFile:
    file = folder / SWEEP_FILE
    try:
        return _ADAPTER.validate_json(read_text(file, megabytes=50))
    except ValidationError:
        raise BadInput(
            f"{file} is damaged, or a newer sayso wrote it. The runs are in {folder / RUNS}."
        ) from None


def write_sweep(sweep: SweepFile, folder: Path) -> None:
    write_text([_ADAPTER.dump_json(sweep, indent=1).decode()], folder / SWEEP_FILE)
