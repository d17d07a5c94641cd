"""A worker's end of a link. The client calls the three functions here through the scheduler, so
it needs no open port and no route to the worker."""

import asyncio
import queue
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

SECONDS_A_VISIT = 1.0
SECONDS_UNVISITED = 30.0
"""After this long, or up to twice as long, the client is taken to be dead."""


class Label(NamedTuple):
    run: str
    """The same for every client of one run's folder, of which only one can be alive."""
    attempt: str


class Mailbox:
    """Shared by dask's event loop and the thread that plays."""

    def __init__(self) -> None:
        self.outgoing: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self.receive: Callable[[bytes], object] | None = None
        """None until the worker is free for this client."""
        self.visited, self.dismissed = True, threading.Event()

    def wait_until_abandoned(self) -> None:
        while self.visited and not self.dismissed.is_set():
            self.visited = False
            self.dismissed.wait(SECONDS_UNVISITED)

    def empty(self) -> list[bytes]:
        messages = []
        with suppress(queue.Empty):
            messages.append(self.outgoing.get(timeout=SECONDS_A_VISIT))
            while True:
                messages.append(self.outgoing.get_nowait())
        return messages


_OPEN: dict[Label, Mailbox] = {}


@contextmanager
def mailbox(label: Label) -> Iterator[Mailbox]:
    _OPEN[label] = Mailbox()
    try:
        yield _OPEN[label]
    finally:
        _OPEN.pop(label).dismissed.set()


async def collect(label: Label) -> list[bytes]:
    if (box := _OPEN.get(label)) is None:
        await asyncio.sleep(SECONDS_A_VISIT / 20)
        return []
    box.visited = True
    return await asyncio.to_thread(box.empty)


async def deliver(label: Label, messages: list[bytes]) -> None:
    if (box := _OPEN.get(label)) and box.receive:
        for message in messages:
            box.receive(message)


async def dismiss(run: str) -> None:
    for label, box in _OPEN.copy().items():
        if label.run == run:
            box.dismissed.set()
