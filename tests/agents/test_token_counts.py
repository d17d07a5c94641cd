"""A dry run's count of prompt tokens, against a real model's."""

import asyncio

import pytest

from sayso.agents.models.backends import open_backend
from sayso.agents.models.settings import ModelSettings
from sayso.agents.models.token_counts import prompt_tokens
from sayso.api.preparing import prepare
from sayso.fidelity.records import steps_of
from sayso.runner.stand_ins import play_with_stand_ins

LOCAL = ModelSettings(provider="transformers", name="HuggingFaceTB/SmolLM2-135M-Instruct")
SERVED = ModelSettings(provider="openai", name="any")


@pytest.mark.model
def test_it_is_exact_with_the_tokenizer_and_within_a_quarter_without():
    backend = open_backend(LOCAL)

    async def real_count(messages):
        reply = await backend.generate(LOCAL.request(messages, max_tokens=1))
        await backend.close()  # as between the runs of a sweep
        return reply.prompt_tokens

    for config in ("poker-demo", "dialogue-demo", "probes-demo", "promises-demo"):
        plan = prepare(config, None, {}).plan
        answers = dict.fromkeys(plan.needs, next(iter(plan.stand_ins.values())))
        (trial,) = play_with_stand_ins(plan.play, [0], answers, 0)
        messages = next(step for step in steps_of(trial) if step.calls).calls[0].messages
        real = asyncio.run(real_count(messages))
        assert prompt_tokens(LOCAL, [messages]) == real
        assert prompt_tokens(SERVED, [messages]) == pytest.approx(real, rel=0.25)
