"""How hard one model may be pressed: calls in flight, calls a minute, and waits between retries."""

import asyncio
import random
import time

from sayso.agents.models.base import TryAgain
from sayso.agents.models.settings import ModelSettings
from sayso.core.errors import RunFailed

FIRST_WAIT, LONGEST_WAIT = 0.5, 60.0
LONGEST_WAIT_ASKED = 600.0
# A server that was never reached is more likely a wrong URL than a passing fault.
RETRIES_UNREACHED = 2


class Limits:
    def __init__(self, alias: str, settings: ModelSettings) -> None:
        self.slots = asyncio.Semaphore(settings.concurrency)
        self.has_answered = False
        self._name, self._settings = f"models.{alias}", settings
        self._next_start = self._next_notice = 0.0
        self._queue = asyncio.Lock()

    async def pace(self) -> None:
        """Space the attempts evenly, retries too."""
        if per_minute := self._settings.requests_per_minute:
            async with self._queue:
                await asyncio.sleep(self._next_start - time.monotonic())
                self._next_start = time.monotonic() + 60 / per_minute

    def is_news(self, failures: int) -> bool:
        """Whether to tell the user: of a call that keeps failing, and once a minute at most."""
        if news := failures > RETRIES_UNREACHED + 1 and time.monotonic() >= self._next_notice:
            self._next_notice = time.monotonic() + 60
        return news

    async def wait_to_retry(self, fault: TryAgain, failures: int) -> None:
        """Raises `RunFailed` once the retries are used up."""
        retries = self._settings.retries
        if not (fault.reached or self.has_answered):
            retries = min(retries, RETRIES_UNREACHED)
        if failures > retries:
            raise RunFailed(f"{self._name}: gave up after {failures} attempts. The last: {fault}")
        if (fault.after or 0) > LONGEST_WAIT_ASKED:
            raise RunFailed(f"{self._name}: told to wait {fault.after:,.0f} seconds. {fault}")
        backoff = min(FIRST_WAIT * 2 ** (failures - 1), LONGEST_WAIT) * random.uniform(0.75, 1.25)
        await asyncio.sleep(max(fault.after or 0, backoff))
