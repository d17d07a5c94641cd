"""Sharing a long computation with helper processes, one for each further core."""

import gc
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

Job = TypeVar("Job")
Result = TypeVar("Result")

_MOST_HELPERS = 3
"""Each takes a few hundred megabytes."""


def collect_seldom() -> None:
    """A run makes many short-lived objects, and the default collector takes a tenth of its time."""
    gc.set_threshold(20_000)


def shared_out(
    jobs: Sequence[Job], here: Callable[[Job], Result], elsewhere: Callable[[Job], Result]
) -> Iterator[Result]:
    """Each result, in order. This process works from the first job, and helpers from the last.

    `elsewhere` does what `here` does, and is pickled.
    """
    import loky

    helpers = min(loky.cpu_count() - 1, _MOST_HELPERS)
    if not helpers:
        yield from map(here, jobs)
        return
    # With a timeout, helpers end by themselves if this process is killed.
    pool = loky.ProcessPoolExecutor(helpers, timeout=10)
    futures = [pool.submit(elsewhere, job) for job in reversed(jobs)]
    try:
        for job in jobs:
            future = futures.pop()
            # A job that failed there is done here, so that its error is this process's own.
            is_left = future.cancel() or future.exception()
            yield here(job) if is_left else future.result()
    finally:
        for future in futures:
            future.cancel()
        pool.shutdown()
