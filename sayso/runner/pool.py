"""The run's models, behind the journal, the limits and the budget."""

import asyncio
import re
import uuid
from collections.abc import Callable, Mapping
from typing import Protocol

from sayso.agents.models import prefill_check
from sayso.agents.models.base import Backend, ContextExceeded, Reply, Request, estimated_tokens
from sayso.agents.models.settings import ModelSettings
from sayso.core.errors import BadInput, RunFailed, SaysoError
from sayso.runner.budget import Budget, Spending
from sayso.runner.lane import Lane
from sayso.store.schema import Usage


class Journal(Protocol):
    def journalled(self, key: str) -> Reply | None: ...

    def journal(self, key: str, reply: Reply, usage: Usage) -> None: ...

    def usage(self) -> list[Usage]: ...


class Models(Protocol):
    """What a trial needs of the pool. On a worker, it stands for the client's."""

    @property
    def settings(self) -> Mapping[str, ModelSettings]: ...

    async def reply(self, alias: str, key: str, request: Request) -> Reply: ...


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
        """`settings` also covers the models that the journal alone knows, for their prices."""
        self.settings = {alias: settings[alias] for alias in backends}
        self._backends, self._journal = backends, journal
        self._lanes = {
            alias: Lane(f"models.{alias}", each, tell) for alias, each in self.settings.items()
        }
        self._spending = Spending(budget or Budget(), settings, journal.usage())
        self._tell = tell
        self.received, self.closed = 0, False
        self._stop: SaysoError | None = None
        """The failure that is ending the run. No call starts after it."""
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
        self.closed = True
        closing = [lane.close() for lane in self._lanes.values()]
        try:
            if paid := sum(count for _, count in closing):
                self._tell(f"Waiting for {paid} replies. Ctrl-C gives them up.")
            workers = [worker for workers, _ in closing for worker in workers]
            await asyncio.gather(*workers, return_exceptions=True)
        finally:
            await asyncio.gather(*[backend.close() for backend in set(self._backends.values())])

    async def _check_prefill(self, alias: str) -> None:
        request = prefill_check.request(self.settings[alias])
        # Never read back from the journal: the server may be another one by now.
        reply = await self._ask(alias, f"prefill-check/{uuid.uuid4()}", request)
        if problem := prefill_check.problem(reply):
            raise BadInput(f"models.{alias}: {problem}")

    async def _ask(self, alias: str, key: str, request: Request) -> Reply:
        lane = self._lanes[alias]

        async def job() -> Reply:
            try:
                async with self._spending.room_for(alias, request):
                    return await lane.with_retries(lambda: self._attempt(alias, key, request))
            except (BadInput, RunFailed) as error:
                self._stop = self._stop or error
                raise

        return await lane.submit(job)

    async def _attempt(self, alias: str, key: str, request: Request) -> Reply:
        if self._stop:
            raise self._stop
        try:
            reply = await self._backends[alias].generate(request)
        except ContextExceeded as error:
            # If no reply ever fitted, it is the room asked for that is too large, not a prompt.
            blamed = re.search("max_tokens|in the completion", str(error))
            if blamed and all(used.model != alias for used in self._journal.usage()):
                raise BadInput(f"models.{alias}: lower `max_tokens`. {error}") from None
            raise
        except (BadInput, RunFailed) as error:
            # What a model refuses after it has answered is no longer a mistake in the config.
            kind = RunFailed if self._lanes[alias].has_answered else type(error)
            raise kind(f"models.{alias}: {error}") from error.__cause__
        usage = _usage_of(alias, request, reply)
        self._spending.add(usage)
        self.received += 1
        self._journal.journal(key, reply, usage)
        return reply


def _usage_of(alias: str, request: Request, reply: Reply) -> Usage:
    if reply.prompt_tokens is None or reply.reply_tokens is None:
        apart = reply.reasoning if reply.reasoning and reply.reasoning not in reply.raw else ""
        return Usage(alias, 1, request.estimated_tokens, estimated_tokens(reply.raw, apart), 1)
    return Usage(alias, 1, reply.prompt_tokens, reply.reply_tokens, 0)
