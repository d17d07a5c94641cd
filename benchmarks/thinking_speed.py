"""A thinking model in 8 bits, beside batched `generate` in float32 and beside Ollama.

Run it with `make bench-thinking`. It needs 24 GB of memory, and `ollama` on the PATH.
With arguments it runs only those parts: thinker, ollama, demo.
"""

import asyncio
import json
import multiprocessing
import resource
import shutil
import sys
import tempfile
import time
import urllib.request
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import torch
import transformers

import sayso
from benchmarks.local_speed import decisions
from benchmarks.targets import verdict
from sayso.agents.models.backends import open_backend
from sayso.agents.models.base import Request
from sayso.agents.models.local import loading
from sayso.agents.models.local.chat_template import ChatTemplate
from sayso.agents.models.local.generation import Generation
from sayso.agents.models.settings import ModelSettings
from tests import own_servers

THINKER = own_servers.THINKER
SMALL = "HuggingFaceTB/SmolLM2-360M-Instruct"
DECISIONS, NEW_TOKENS = 16, 128
OLLAMA_PARALLELS = (1, 4, 16)


class Timed(NamedTuple):
    tokens: int
    seconds: float
    gigabytes: float = 0

    @property
    def rate(self) -> float:
        return self.tokens / self.seconds

    def __str__(self) -> str:
        return f"{self.rate:.1f} tokens/s ({self.tokens:,} in {self.seconds:.0f} s)"


def settings_of(name: str, dtype: str) -> ModelSettings:
    sampling = {"temperature": 0.6, "top_p": 0.95, "max_tokens": NEW_TOKENS}
    thinking = True if name == THINKER else None
    return ModelSettings(
        provider="transformers", name=name, dtype=dtype, device="cpu", thinking=thinking, **sampling
    )


def requests_of(settings: ModelSettings) -> list[Request]:
    steps = decisions(4)[:DECISIONS]
    return [settings.request(step.calls[0].messages, seed=n) for n, step in enumerate(steps)]


def peak_gigabytes() -> float:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9


def timed(name: str, dtype: str) -> Timed:
    """Loading is not timed, and reading the prompts is."""
    settings = settings_of(name, dtype)
    requests = requests_of(settings)
    backend = open_backend(settings)

    async def all_at_once() -> int:
        replies = await asyncio.gather(*map(backend.generate, requests))
        await backend.close()
        return sum(reply.reply_tokens or 0 for reply in replies)

    start = time.perf_counter()
    tokens = asyncio.run(all_at_once())
    return Timed(tokens, time.perf_counter() - start, peak_gigabytes())


def by_generate(name: str, record: Path) -> Timed:
    """Padded batches in float32. Each reply's tokens and logits are saved to `record`."""
    accept = Generation.accept
    replies: dict[int, list[tuple[int, torch.Tensor]]] = {}

    def recording(generation: Generation, drawn: int, logits: torch.Tensor) -> int:
        replies.setdefault(generation.request.seed, []).append((drawn, logits.clone()))
        return accept(generation, drawn, logits)

    with (
        mock.patch.object(loading, "layout_of", return_value=None),
        mock.patch.object(Generation, "accept", recording),
    ):
        result = timed(name, "float32")
    torch.save(replies, record)
    return result


def damage(name: str, record: Path) -> tuple[float, float, int]:
    """Along float32's replies: how often int8's likeliest token is the same, the KL, the count."""
    accept = Generation.accept
    replies = torch.load(record)
    same: list[bool] = []
    divergences: list[float] = []

    def following(generation: Generation, drawn: int, logits: torch.Tensor) -> int:
        reply = replies[generation.request.seed]
        if not generation.tokens:
            generation.forced.extend(token for token, _ in reply)
        exact = reply[len(generation.tokens)][1].log_softmax(0)
        same.append(bool(exact.argmax() == logits.argmax()))
        divergences.append(float(exact.exp() @ (exact - logits.log_softmax(0))))
        return accept(generation, drawn, logits)

    with mock.patch.object(Generation, "accept", following):
        timed(name, "int8")
    return sum(same) / len(same), sum(divergences) / len(same), len(same)


def by_ollama(folder: Path, parallel: int) -> Timed:
    """It gets the very prompts that we render, and the same sampling."""
    template = ChatTemplate(transformers.AutoTokenizer.from_pretrained(THINKER))
    requests = requests_of(settings_of(THINKER, "int8"))

    def post(body: dict[str, Any]) -> Any:
        sent = json.dumps({"model": "thinker", "stream": False, **body}).encode()
        with urllib.request.urlopen(f"{url}/api/generate", sent) as answer:
            return json.load(answer)

    def ask(request: Request) -> int:
        _, rendered, start = template.apply(request)
        options = {"temperature": request.temperature, "top_p": request.top_p, "seed": request.seed}
        body = {"prompt": rendered + start.text, "raw": True, "think": False}
        return int(post({**body, "options": {**options, "num_predict": NEW_TOKENS}})["eval_count"])

    with own_servers.ollama(folder, parallel) as url, ThreadPoolExecutor(DECISIONS) as threads:
        post({})  # loads the model
        start = time.perf_counter()
        return Timed(sum(threads.map(ask, requests)), time.perf_counter() - start)


def demo(folder: Path, dtype: str) -> Timed:
    start = time.perf_counter()
    run = sayso.run("poker-demo", folder, overrides={"models.player.dtype": dtype}, progress=False)
    return Timed(int(run.usage.reply_tokens.sum()), time.perf_counter() - start, peak_gigabytes())


def alone(job: Any, *arguments: object) -> Any:
    """In a fresh process, so that the peak memory is the job's own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(job, *arguments).result()


def judge_damage(name: str, record: Path) -> bool:
    same, divergence, count = alone(damage, name, record)
    detail = f"{same:.1%} of {count:,} choices equal float32's (target 90%); KL {divergence:.4f}"
    return verdict(name.partition("/")[2], detail, same >= 0.9)


def judge_thinker(folder: Path, ours: Timed) -> list[bool]:
    peer = alone(by_generate, THINKER, folder / "logits")
    ratio = ours.rate / peer.rate
    memory = f"{ours.gigabytes:.1f} GB (target 7), against {peer.gigabytes:.1f}"
    return [
        verdict("int8, generate", f"{ratio:.1f}× (target 2.5×): {ours}, {peer}", ratio >= 2.5),
        verdict("peak memory", memory, ours.gigabytes < 7),
        judge_damage(THINKER, folder / "logits"),
    ]


def judge_ollama(folder: Path, ours: Timed) -> list[bool]:
    if not shutil.which("ollama"):
        return [verdict("int8, Ollama", "not measured: `ollama` is not on the PATH", False)]
    rates = []
    for parallel in OLLAMA_PARALLELS:
        peer = by_ollama(folder, parallel)
        print(f"       Ollama, {parallel} in parallel: {peer}", flush=True)
        rates.append(peer.rate)
    ratio = ours.rate / max(rates)
    return [verdict("int8, Ollama", f"{ratio:.1f}× its best (aim 2×): {ours}", ratio >= 2)]


def judge_demo(folder: Path) -> list[bool]:
    small, exact = (alone(demo, folder / dtype, dtype) for dtype in ("int8", "float32"))
    # The two play other hands, so both the whole time and the time a token must be less.
    ratio = min(small.rate / exact.rate, exact.seconds / small.seconds)
    memory = f"{small.gigabytes:.1f} GB, against {exact.gigabytes:.1f} in float32"
    alone(by_generate, SMALL, folder / "logits")
    return [
        verdict(
            "poker-demo in int8", f"{ratio:.2f}× (target 1.3×): {small}, {exact}", ratio >= 1.3
        ),
        verdict("peak memory", memory, small.gigabytes < exact.gigabytes),
        judge_damage(SMALL, folder / "logits"),
    ]


def main(parts: list[str]) -> int:
    met = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if "demo" in parts:
            met += judge_demo(folder)
        if {"thinker", "ollama"}.intersection(parts):
            ours = alone(timed, THINKER, "int8")
        if "thinker" in parts:
            met += judge_thinker(folder, ours)
        if "ollama" in parts:
            met += judge_ollama(folder, ours)
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or ["demo", "thinker", "ollama"]))
