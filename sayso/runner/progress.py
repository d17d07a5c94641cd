"""How far a run is: a bar in a terminal, a line now and then in a log."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

SECONDS_BETWEEN_LINES = 30
_SECONDS_BETWEEN_BARS = 0.5
_SECONDS_OF_A_RATE = 30
_SHARE_FOR_AN_ESTIMATE = 0.05


class _Status:
    def __init__(self, done: int, total: int, unit: str, tokens: Callable[[], int]) -> None:
        self.done = done
        self._total = total
        self._to_do = total - done
        self._unit = unit
        self._tokens = tokens
        self._first = done + 1
        self._first_ended = time.monotonic()
        self._counts = deque([(time.monotonic(), tokens())])

    def advance(self) -> None:
        if self.done + 1 == self._first:
            self._first_ended = time.monotonic()
        self.done += 1

    def line(self) -> str:
        parts = [f"{self.done}/{self._total} {self._unit}"]
        # A few episodes may end with no call at all, and say nothing of the rest.
        if self.done - self._first > self._to_do * _SHARE_FOR_AN_ESTIMATE:
            # Timed from the first end: until then many advance and none counts.
            each = (time.monotonic() - self._first_ended) / (self.done - self._first)
            left = timedelta(seconds=round(each * (self._total - self.done)))
            parts.append(f"about {left} left")
        if rate := self._tokens_a_second():
            parts.append(f"{rate:,.1f} tokens/s")
        return ", ".join(parts)

    def _tokens_a_second(self) -> float:
        now = time.monotonic()
        count = self._tokens()
        self._counts.append((now, count))
        while now - self._counts[1][0] >= _SECONDS_OF_A_RATE:
            self._counts.popleft()
        then, earlier = self._counts[0]
        return (count - earlier) / (now - then) if count > earlier and now > then else 0


@contextmanager
def showing_progress(
    console: Console, done: int, total: int, unit: str, tokens: Callable[[], int]
) -> Iterator[Callable[[], None]]:
    """Gives the function to call after each one. `tokens` counts what the models have written.

    A thread does the showing, since a model may think for minutes before anything ends.
    """
    live = (console.is_terminal or console.is_jupyter) and not console.quiet
    status = _Status(done, total, unit, tokens)
    columns = BarColumn(), TextColumn("{task.description}")
    bar = Progress(*columns, console=console, transient=True, redirect_stdout=False)
    task = bar.add_task(status.line(), completed=done, total=total)

    def show() -> None:
        if live:
            bar.update(task, completed=status.done, description=status.line())
        else:
            console.print(status.line(), highlight=False)

    seconds = _SECONDS_BETWEEN_BARS if live else SECONDS_BETWEEN_LINES
    with bar if live else nullcontext(), _every(seconds, show):
        yield status.advance


@contextmanager
def showing_time(tell: Callable[[str], None], doing: str) -> Iterator[None]:
    """For work that has nothing to count. It says nothing unless the work takes long."""
    start = time.monotonic()

    def show() -> None:
        so_far = timedelta(seconds=round(time.monotonic() - start))
        tell(f"Still {doing}, after {so_far}")

    with _every(SECONDS_BETWEEN_LINES, show):
        yield


@contextmanager
def _every(seconds: float, show: Callable[[], None]) -> Iterator[None]:
    ended = threading.Event()

    def repeat() -> None:
        while not ended.wait(seconds):
            show()

    showing = threading.Thread(target=repeat, name="sayso-progress", daemon=True)
    showing.start()
    try:
        yield
    finally:
        ended.set()
        showing.join()
