"""One reply in the making: its own random stream, its grammar, and when it stops."""

from collections.abc import Callable
from concurrent.futures import Future

import numpy as np
from llguidance import LLMatcher
from numpy.typing import NDArray

from sayso.agents.models.base import Request, Stop
from sayso.core.errors import RunFailed

Logits = NDArray[np.float32]


class Generation:
    """Sampling depends on the request's seed, never on its neighbours in a batch."""

    def __init__(
        self,
        request: Request,
        prompt: list[int],
        limit: int,
        stop_tokens: frozenset[int],
        matcher: LLMatcher | None = None,
        ends_thinking: Callable[[list[int]], bool] | None = None,
    ) -> None:
        """With `ends_thinking`, the grammar waits until that holds of the tokens so far."""
        self.prompt, self.limit = prompt, limit
        self.tokens: list[int] = []
        self.outcome: Future[Stop] = Future()
        self._request, self._stop_tokens = request, stop_tokens
        self._matcher, self._ends_thinking = matcher, ends_thinking
        self._rng = np.random.default_rng(request.seed)

    def advance(self, logits: Logits) -> int:
        """Pick the next token, and settle `outcome` if that ends the reply."""
        matcher = None if self._ends_thinking else self._matcher
        if matcher:
            allowed = np.frombuffer(matcher.compute_bitmask(), np.uint8)
            mask = np.unpackbits(allowed, count=len(logits), bitorder="little")
            logits = np.where(mask, logits, np.float32("-inf"))
        token = self._sample(logits)
        if token in self._stop_tokens:
            self.outcome.set_result("end")
            return token
        self.tokens.append(token)
        if matcher and not matcher.consume_token(token):
            self.outcome.set_exception(RunFailed(f"Guided decoding failed: {matcher.get_error()}"))
        elif matcher and matcher.is_stopped():
            self.outcome.set_result("end")
        elif len(self.tokens) >= self.limit:
            self.outcome.set_result("length")
        elif self._ends_thinking and self._ends_thinking(self.tokens):
            self._ends_thinking = None
        return token

    def _sample(self, logits: Logits) -> int:
        if not self._request.temperature:
            return int(logits.argmax())
        weights = np.exp((logits - logits.max()) / self._request.temperature)
        if self._request.top_p < 1:
            falling = np.sort(weights)[::-1]
            running = falling.cumsum(dtype=np.float64)
            weights[weights < falling[running.searchsorted(self._request.top_p * running[-1])]] = 0
        # A race of exponential clocks. Unlike a search of the running sum, its winner all but
        # never changes with the rounding noise that another batch shape brings.
        clocks = self._rng.standard_exponential(len(weights))
        return int((weights / clocks).argmax())
