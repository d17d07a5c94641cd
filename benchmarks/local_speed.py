"""The local path beside one-at-a-time `generate`, on real poker prompts with a real model.

Run it with `make bench-local`. It exits with 1 if the target is missed or a reply differs.
"""

import asyncio
import random
import sys
import time

import transformers

from benchmarks.targets import verdict
from sayso.agents.models.backends import open_backend
from sayso.agents.models.base import Message, Request
from sayso.agents.models.settings import ModelSettings
from sayso.agents.strategies import STRATEGIES, Prompter, shipped_template
from sayso.sims.poker import env

MODEL, DECISIONS, NEW_TOKENS = "HuggingFaceTB/SmolLM2-135M-Instruct", 64, 40


def poker_prompts() -> list[str]:
    game, rng, prompts = env(), random.Random(0), []
    source, form = shipped_template("gto-verbose"), STRATEGIES["gto-verbose"]
    prompter = Prompter(source, form, game.rule, game.briefing)
    for seed in range(DECISIONS):
        game.reset(seed=seed)
        for _ in range(rng.randrange(10)):
            game.step("call")
        prompts.append(prompter.prompt(game.last()[4]["text"]))
    return prompts


async def ours(prompts: list[str]) -> tuple[list[str], float]:
    """With the default settings."""
    backend = open_backend(ModelSettings(provider="transformers", name=MODEL))
    requests = [Request((Message("user", text),), 0, 0, None, NEW_TOKENS) for text in prompts]
    start = time.perf_counter()
    replies = await asyncio.gather(*map(backend.generate, requests))
    seconds = time.perf_counter() - start
    await backend.close()
    return [reply.raw for reply in replies], seconds


def one_at_a_time(prompts: list[str]) -> tuple[list[str], float]:
    tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL)
    model = transformers.AutoModelForCausalLM.from_pretrained(MODEL, dtype="float32")
    replies, start = [], time.perf_counter()
    for text in prompts:
        chat = [{"role": "user", "content": text}]
        prompt = tokenizer.apply_chat_template(
            chat, add_generation_prompt=True, return_tensors="pt"
        )
        tokens = model.generate(**prompt, do_sample=False, max_new_tokens=NEW_TOKENS)
        new = tokens[0, prompt["input_ids"].shape[1] :]
        replies.append(tokenizer.decode(new, skip_special_tokens=True))
    return replies, time.perf_counter() - start


def main() -> int:
    prompts = poker_prompts()
    (tuned, fast), (plain, slow) = asyncio.run(ours(prompts)), one_at_a_time(prompts)
    same = sum(a == b for a, b in zip(tuned, plain, strict=True))
    times = f"{fast / DECISIONS:.2f} s a decision against {slow / DECISIONS:.2f} s"
    met = [
        verdict("local, generate", f"{slow / fast:.1f}× (target 8×): {times}", slow / fast >= 8),
        verdict("greedy replies", f"{same} of {DECISIONS} are equal", same == DECISIONS),
    ]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
