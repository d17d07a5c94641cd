"""A prefix cache: the keys and values of conversations between their turns."""

from collections import OrderedDict
from itertools import count
from typing import NamedTuple

from torch import Tensor

BLOCK = 16


class _Block(NamedTuple):
    number: int
    states: list[Tensor]
    """For each layer: [keys or values, head, position, dimension]."""


class PrefixCache:
    """Blocks of tokens, each filed under the block before it. The least recently used go first."""

    def __init__(self) -> None:
        self._blocks: OrderedDict[tuple[int, ...], _Block] = OrderedDict()
        self._numbers = count(1)

    @property
    def tokens(self) -> int:
        return len(self._blocks) * BLOCK

    def blocks_of(self, tokens: list[int]) -> list[list[Tensor]]:
        """The cached blocks that the tokens open with."""
        return [self._blocks[key].states for key in self._chain(tokens)]

    def keep(self, tokens: list[int], slot: list[Tensor]) -> None:
        """`slot` holds their keys and values, layer by layer."""
        chain = self._chain(tokens)
        for start in range(len(chain) * BLOCK, len(tokens) - BLOCK + 1, BLOCK):
            before = self._blocks[chain[-1]].number if chain else 0
            chain.append((before, *tokens[start : start + BLOCK]))
            states = [layer[:, :, start : start + BLOCK].clone() for layer in slot]
            self._blocks[chain[-1]] = _Block(next(self._numbers), states)
        # Backwards, so that a block outlasts those that are filed under it.
        for key in reversed(chain):
            self._blocks.move_to_end(key)

    def shrink_to(self, tokens: int) -> None:
        while self.tokens > max(tokens, 0):
            self._blocks.popitem(last=False)

    def _chain(self, tokens: list[int]) -> list[tuple[int, ...]]:
        chain, before = [], 0
        for start in range(0, len(tokens), BLOCK):
            key = (before, *tokens[start : start + BLOCK])
            if key not in self._blocks:
                break
            chain.append(key)
            before = self._blocks[key].number
        return chain


def shared_length(one: list[int], other: list[int]) -> int:
    differing = (place for place, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differing, min(len(one), len(other)))
