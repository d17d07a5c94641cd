"""Where a command's trials and local models run: in this process, or on dask workers."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from sayso.core.errors import BadInput

if TYPE_CHECKING:
    from sayso.runner.cluster.scheduler import Scheduler

MOST_WORKERS = 256


@dataclass(frozen=True)
class Spread:
    workers: int | None = None
    scheduler: str | None = None

    def __post_init__(self) -> None:
        if self.workers is not None and self.scheduler is not None:
            raise BadInput("Give either workers, to start them here, or a scheduler; not both.")
        if self.workers is not None and self.workers not in range(1, MOST_WORKERS + 1):
            raise BadInput(f"workers should be from 1 to {MOST_WORKERS}; got {self.workers!r}.")
        if self.scheduler is not None and not (
            isinstance(self.scheduler, str) and self.scheduler.strip()
        ):
            raise BadInput("scheduler should be an address, such as tcp://host:8786.")
        if self and not find_spec("distributed"):
            raise BadInput("Workers need dask. In sayso's folder: pip install '.[cluster]'")

    def __bool__(self) -> bool:
        return bool(self.workers or self.scheduler)

    @contextmanager
    def reached(self, folder: Path) -> Iterator["Scheduler"]:
        from sayso.runner.cluster.scheduler import Scheduler, local_scheduler

        if self.workers:
            with local_scheduler(self.workers, folder) as scheduler:
                yield scheduler
        else:
            yield Scheduler(str(self.scheduler).strip(), folder)


HERE = Spread()
