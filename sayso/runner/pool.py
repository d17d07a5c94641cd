"""The run's models, behind the journal: a reply that was once received is never asked for again."""

import asyncio
from collections.abc import Mapping
from typing import Protocol

from sayso.agents.models.base import Backend, Reply, Request
from sayso.agents.models.settings import ModelSettings


class Journal(Protocol):
    def journalled(self, key: str) -> Reply | None: ...

    def journal(self, key: str, model: str, reply: Reply) -> None: ...


class ModelPool:
    def __init__(
        self,
        settings: Mapping[str, ModelSettings],
        backends: Mapping[str, Backend],
        journal: Journal,
    ) -> None:
        self.settings = {alias: settings[alias] for alias in backends}
        self._backends, self._journal = backends, journal

    async def reply(self, alias: str, key: str, request: Request) -> Reply:
        if (reply := self._journal.journalled(key)) is None:
            reply = await self._backends[alias].generate(request)
            self._journal.journal(key, alias, reply)
        return reply

    async def close(self) -> None:
        await asyncio.gather(*[backend.close() for backend in set(self._backends.values())])
