"""How far a run is: a bar in a terminal, a line now and then in a log."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

SECONDS_BETWEEN_LINES = 30


@contextmanager
def showing_progress(console: Console, done: int, total: int) -> Iterator[Callable[[], None]]:
    """Gives the function to call after each episode."""
    live = (console.is_terminal or console.is_jupyter) and not console.quiet
    at_start, started = done, time.monotonic()
    last_line = started

    def status() -> str:
        if done == at_start:
            return f"{done}/{total} episodes"
        left = (time.monotonic() - started) * (total - done) / (done - at_start)
        return f"{done}/{total} episodes, about {timedelta(seconds=round(left))} left"

    columns = BarColumn(), TextColumn("{task.description}")
    bar = Progress(*columns, console=console, transient=True, redirect_stdout=False)
    task = bar.add_task(status(), completed=done, total=total)

    def advance() -> None:
        nonlocal done, last_line
        done += 1
        if live:
            bar.update(task, completed=done, description=status())
        elif time.monotonic() - last_line >= SECONDS_BETWEEN_LINES:
            last_line = time.monotonic()
            console.print(status(), highlight=False)

    if live:
        with bar:
            yield advance
    else:
        yield advance
