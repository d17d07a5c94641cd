"""Stand-ins for models, and short ways to write a config."""

import asyncio
import random
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import tomli_w

import sayso
from sayso.agents.models.base import ModelVersion, Reply
from sayso.agents.models.providers import PROVIDERS, ServedProvider

SERVED = [name for name, provider in PROVIDERS.items() if isinstance(provider, ServedProvider)]
MODEL = {"provider": "transformers", "name": "fake"}
VERBOSE = {"model": "m", "strategy": "gto-verbose"}
REFERENCE, RANDOM, CALLER = ({"policy": name} for name in ("reference", "random", "always-call"))


def verbose_reply(equity=0.5, pot_odds=0.2, decision="call", action=None, rule="Otherwise, call."):
    return (
        f"EQUITY: {equity}\nPOT_ODDS: {pot_odds}\nRULE: {rule}\nDECISION: {decision}\n"
        f'{{"action": "{action or decision}", "amount": 0}}'
    )


def seeded_reply(seed):
    rng = random.Random(seed)
    decision = rng.choice(["fold", "call", "call", "raise"])
    action = decision if rng.random() < 0.9 else "call"
    return verbose_reply(round(rng.random(), 2), round(rng.random() / 2, 2), decision, action)


class FakeBackend:
    def __init__(self):
        self.version = ModelVersion("fake", revision="one")
        self.answer = lambda request: seeded_reply(request.seed)
        self.requests = []

    async def generate(self, request):
        self.requests.append(request)
        for _ in range(random.randrange(4)):  # replies come back in any order
            await asyncio.sleep(0)
        if isinstance(answer := self.answer(request), Reply):
            return answer
        return Reply.of_text(answer)

    async def close(self):
        pass

    def activations(self):
        return self

    def prompt_of(self, request):
        return [word for message in request.messages for word in message.content.split()]

    def at(self, prompt, reply, places):
        """Three layers of noise. The middle one also tells whether the flop has come."""
        rng = np.random.default_rng(zlib.crc32(" ".join([*prompt, reply]).encode()))
        states = rng.standard_normal((len(places), 3, 4), np.float32)
        states[:, 1, 0] += 5 * ("preflop" in " ".join(prompt).lower())
        return dict(zip(places, states, strict=True))


def with_token_counts(answer):
    """`sayso internals` holds a prompt's tokens against the count that was stored."""

    def counted(request):
        words = FakeBackend().prompt_of(request)
        reply = Reply.of_text(answer(request), request.prefill)
        return replace(reply, prompt_tokens=len(words), reply_tokens=len(reply.raw.split()))

    return counted


def write_config(seats=(REFERENCE, RANDOM, CALLER, CALLER), name="c.toml", top=None, **poker):
    document = {"poker": {"hands": 8, **poker}}
    if "arms" not in poker:
        document["poker"]["seats"] = list(seats)
    if "'model'" in str(document):
        document["models"] = {"m": MODEL}
    Path(name).write_text(tomli_w.dumps({**document, **(top or {})}))
    return name


def play(seats=(REFERENCE, RANDOM, CALLER, CALLER), out="run", top=None, **poker):
    return sayso.run(write_config(seats, top=top, **poker), out, progress=False)


def untimed(run):
    return run.steps.drop(columns="seconds")


def metric(run, name, **group):
    rows = run.metrics[run.metrics.metric == name]
    for column, value in group.items():
        rows = rows[rows[column] == value]
    assert len(rows) == 1, rows
    return rows.iloc[0]


def served(server, provider="openai", budget=None, **settings):
    """The top of a config whose model is on this server."""
    model = {"provider": provider, "name": "mock", "base_url": server.url, **settings}
    return {"models": {"m": model}, "budget": budget or {}}
