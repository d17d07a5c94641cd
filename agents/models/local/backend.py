"""The transformers backend: from a request to tokens for the engine, and back to a reply."""

import asyncio
from dataclasses import replace
from functools import cached_property, partial

import llguidance.hf
from llguidance import LLMatcher, LLTokenizer

from sayso.agents.models.base import ContextExceeded, Reply, Request
from sayso.agents.models.local.activations import Activations
from sayso.agents.models.local.engine import Engine
from sayso.agents.models.local.generation import Generation, Thinking
from sayso.agents.models.local.loading import load
from sayso.agents.models.reply_start import ReplyStart
from sayso.agents.models.settings import ModelSettings
from sayso.core.errors import BadInput

_TOKENS_IN_A_MARK = 16
"""A closing mark is looked for in this many of the last tokens."""


class LocalBackend:
    def __init__(self, settings: ModelSettings) -> None:
        self._loaded = loaded = load(settings)
        self.version = loaded.version
        sizes = settings.concurrency, settings.batch_tokens
        self._new_engine = partial(Engine, loaded.model, loaded.layout, *sizes)
        self._engine: Engine | None = self._new_engine()
        self._in_progress: set[Generation] = set()
        self._tokens_finished = 0

    @property
    def tokens_written(self) -> int:
        return self._tokens_finished + sum(len(each.tokens) for each in list(self._in_progress))

    def activations(self) -> Activations:
        return Activations(self._loaded)

    async def generate(self, request: Request) -> Reply:
        # The prefill follows the template's own opening. Passed as a message, some templates
        # would drop its reasoning.
        messages, rendered, start = self._loaded.template.apply(request)
        prompt = self._tokens(rendered + start.text)
        generation = self._generation(request, prompt, start)
        self._in_progress.add(generation)
        self._engine = self._engine or self._new_engine()
        self._engine.submit(generation)
        try:
            stop = await asyncio.wrap_future(generation.outcome)
        finally:
            self._in_progress.remove(generation)
            self._tokens_finished += len(generation.tokens)
        raw = self._continuation(prompt if start.text else [], generation.tokens)
        return replace(
            start.reply(raw, request),
            stop=stop,
            prompt_tokens=len(prompt),
            reply_tokens=len(generation.tokens),
            guided=request.pattern is not None,
            probabilities=generation.probabilities,
            system_joined=messages != request.messages,
            thinking_cut=generation.thinking_cut if request.thinking_tokens else None,
            token_ids=tuple(generation.tokens) if request.logprobs else None,
            logprobs=tuple(generation.logprobs) if request.logprobs else None,
        )

    async def close(self) -> None:
        """The weights stay, so that a sweep's next run can use the backend again."""
        engine, self._engine = self._engine, None
        if engine:
            await asyncio.to_thread(engine.close)
        self._tokens_finished = 0

    def _generation(self, request: Request, prompt: list[int], start: ReplyStart) -> Generation:
        context = self._loaded.context or len(prompt) + request.max_tokens
        if len(prompt) >= context:
            raise ContextExceeded(
                f"the prompt has {len(prompt):,} tokens, and {self.version.name} holds {context:,}"
            )
        return Generation(
            request,
            prompt,
            limit=min(request.max_tokens, context - len(prompt)),
            stop_tokens=self._loaded.stop_tokens,
            matcher=self._matcher(start.pattern(request.pattern)) if request.pattern else None,
            thinking=self._thinking(request, start) if start.in_thinking else None,
            option_tokens=self._option_tokens(request.options),
        )

    def _thinking(self, request: Request, start: ReplyStart) -> Thinking:
        def after_its_end(tokens: list[int]) -> list[int] | None:
            text = self._text(tokens[-_TOKENS_IN_A_MARK:])
            mark = start.format.section.closing.search(text)
            return self._tokens(text[mark.end() :]) if mark else None

        budget = request.thinking_tokens
        if budget:
            budget -= len(self._tokens(start.handed_back))
        return Thinking(after_its_end, self._tokens(start.closing), budget)

    def _tokens(self, text: str) -> list[int]:
        return list(self._loaded.tokenizer.encode(text, add_special_tokens=False, verbose=False))

    def _continuation(self, before: list[int], tokens: list[int]) -> str:
        """Some tokenizers drop a first token's space unless they see what came before it."""
        lead = before[-4:]
        return self._text(lead + tokens)[len(self._text(lead)) :]

    def _option_tokens(self, options: tuple[str, ...]) -> dict[str, list[int]]:
        """The tokens with which each option can open, after a space or not."""
        first = {
            option: {self._tokens(space + option)[0] for space in ("", " ")} for option in options
        }
        opening = {o: [t for t in tokens if self._text([t]).strip()] for o, tokens in first.items()}
        every = [token for tokens in opening.values() for token in tokens]
        if len(set(every)) < len(every) or not all(opening.values()):
            raise BadInput(f"the options {list(options)} do not each open with their own token.")
        return opening

    def _text(self, tokens: list[int]) -> str:
        return str(self._loaded.tokenizer.decode(tokens, clean_up_tokenization_spaces=False))

    def _matcher(self, pattern: str) -> LLMatcher:
        matcher = LLMatcher(self._vocabulary, LLMatcher.grammar_from_regex(pattern), log_level=0)
        if matcher.is_error():
            raise BadInput(f"Guided decoding cannot use this pattern: {matcher.get_error()}")
        return matcher

    @cached_property
    def _vocabulary(self) -> LLTokenizer:
        loaded = self._loaded
        size = max(loaded.model.config.get_text_config().vocab_size, len(loaded.tokenizer))
        return llguidance.hf.from_tokenizer(loaded.tokenizer, size, sorted(loaded.stop_tokens))
