"""The run's models, behind the journal, the limits and the budget."""

import asyncio
import uuid
from collections.abc import Callable, Mapping
from typing import Protocol

from sayso.agents.models import prefill_check
from sayso.agents.models.base import Backend, Reply, Request, TryAgain, estimated_tokens
from sayso.agents.models.settings import ModelSettings
from sayso.core.errors import BadInput, RunFailed, SaysoError
from sayso.runner.budget import Budget, Spending
from sayso.runner.limits import Limits
from sayso.store.schema import Usage


class Journal(Protocol):
    def journalled(self, key: str) -> Reply | None: ...

    def journal(self, key: str, reply: Reply, usage: Usage) -> None: ...

    def usage(self) -> list[Usage]: ...


class ModelPool:
    """A reply that was once received is never asked for again."""

    def __init__(
        self,
        settings: Mapping[str, ModelSettings],
        backends: Mapping[str, Backend],
        journal: Journal,
        budget: Budget | None = None,
        tell: Callable[[str], None] = lambda notice: None,
    ) -> None:
        self.settings, self._backends, self._journal = settings, backends, journal
        self._limits = {alias: Limits(alias, each) for alias, each in settings.items()}
        self._spending = Spending(budget or Budget(), settings, journal.usage())
        self._tell = tell
        self._stop: SaysoError | None = None
        """The failure that is ending the run. No call starts after it."""
        self._in_flight: set[asyncio.Future[Reply]] = set()
        self._prefill_checks: dict[str, asyncio.Future[None]] = {}

    async def reply(self, alias: str, key: str, request: Request) -> Reply:
        if lack := self.settings[alias].lacks(request.needs):
            raise RunFailed(f"models.{alias}: {lack}")
        if (reply := self._journal.journalled(key)) is not None:
            return reply
        if request.prefill:
            await self.check_prefill(alias)
        return await self._ask(alias, key, request)

    async def check_prefill(self, alias: str) -> None:
        """Once a model. A server that ignores a prefill answers afresh, with no error."""
        if self.settings[alias].row.is_served:
            if alias not in self._prefill_checks:
                self._prefill_checks[alias] = asyncio.ensure_future(self._check_prefill(alias))
            await self._prefill_checks[alias]

    async def close(self) -> None:
        """Replies that are already being paid for are waited for, and journalled."""
        try:
            if self._in_flight:
                self._tell(f"Waiting for {len(self._in_flight)} replies. Ctrl-C gives them up.")
                await asyncio.gather(*self._in_flight, return_exceptions=True)
        finally:
            await asyncio.gather(*[backend.close() for backend in set(self._backends.values())])

    async def _check_prefill(self, alias: str) -> None:
        request = prefill_check.request(self.settings[alias])
        # Never read back from the journal: the server may be another one by now.
        reply = await self._ask(alias, f"prefill-check/{uuid.uuid4()}", request)
        if problem := prefill_check.problem(reply):
            raise BadInput(f"models.{alias}: {problem}")

    async def _ask(self, alias: str, key: str, request: Request) -> Reply:
        # A call keeps its slot while it waits to retry, which eases a server that is overloaded.
        async with self._limits[alias].slots, self._spending.room_for(alias, request):
            try:
                return await self._with_retries(alias, key, request)
            except (BadInput, RunFailed) as error:
                self._stop = self._stop or error
                raise

    async def _with_retries(self, alias: str, key: str, request: Request) -> Reply:
        limits, failures = self._limits[alias], 0
        while True:
            await limits.pace()
            if self._stop:
                raise self._stop
            try:
                return await self._start(alias, key, request)
            except TryAgain as fault:
                failures += 1
                if limits.is_news(failures):
                    self._tell(f"models.{alias}: trying again. {fault}")
                await limits.wait_to_retry(fault, failures)

    def _start(self, alias: str, key: str, request: Request) -> asyncio.Future[Reply]:
        attempt = asyncio.ensure_future(self._attempt(alias, key, request))
        if not self.settings[alias].row.is_served:
            return attempt
        self._in_flight.add(attempt)
        attempt.add_done_callback(self._landed)
        return asyncio.shield(attempt)

    def _landed(self, attempt: asyncio.Future[Reply]) -> None:
        self._in_flight.discard(attempt)
        if not attempt.cancelled():
            attempt.exception()  # or asyncio would log one whose caller has gone

    async def _attempt(self, alias: str, key: str, request: Request) -> Reply:
        limits = self._limits[alias]
        try:
            reply = await self._backends[alias].generate(request)
        except (BadInput, RunFailed) as error:
            # What a model refuses after it has answered is no longer a mistake in the config.
            kind = RunFailed if limits.has_answered else type(error)
            raise kind(f"models.{alias}: {error}") from error.__cause__
        limits.has_answered = True
        usage = _usage_of(alias, request, reply)
        self._spending.add(usage)
        self._journal.journal(key, reply, usage)
        return reply


def _usage_of(alias: str, request: Request, reply: Reply) -> Usage:
    if reply.prompt_tokens is None or reply.reply_tokens is None:
        apart = reply.reasoning if reply.reasoning and reply.reasoning not in reply.raw else ""
        return Usage(alias, 1, request.estimated_tokens, estimated_tokens(reply.raw, apart), 1)
    return Usage(alias, 1, reply.prompt_tokens, reply.reply_tokens, 0)
