"""Seven-card lookup tables, derived from the five-card tables of treys.

A rank runs from 1 (a royal flush) to 7462, as in treys. Suits aside, a set of cards is the
product of one prime for each rank; a flush is a mask with one bit for each rank.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from treys import Card
from treys.lookup import LookupTable

NO_HAND = 7463
PRIMES: list[int] = Card.PRIMES


class Tables(NamedTuple):
    """A board's ranks are reduced once to a row, which then serves every player."""

    next_board: NDArray[np.uint16]
    """[board so far, a card's rank]: the board with that card. The empty board is the last."""
    unsuited: NDArray[np.uint16]
    """[five-card board, 13 × one hole rank + the other]: the best hand, flushes aside."""
    flush: NDArray[np.uint16]
    """[mask of one suit's ranks]: the best flush, or NO_HAND."""


@cache
def _five_cards() -> LookupTable:
    return LookupTable()


@cache
def _unsuited() -> dict[int, int]:
    """The best five of seven is the best among the hands with one card less, twice over."""
    hands: dict[int, int] = _five_cards().unsuited_lookup
    for _ in range(2):
        worst_first = sorted(hands, key=hands.__getitem__, reverse=True)
        hands = {
            product * prime: hands[product]
            for product in worst_first
            for prime in PRIMES
            if product % prime**4
        }
    return hands


@cache
def _flushes() -> list[int]:
    best = [NO_HAND] * (1 << 13)
    for mask in range(1 << 13):
        if mask.bit_count() == 5:
            best[mask] = _five_cards().flush_lookup[Card.prime_product_from_rankbits(mask)]
        elif mask.bit_count() in (6, 7):
            best[mask] = min(best[mask ^ 1 << rank] for rank in range(13) if mask >> rank & 1)
    return best


def rank_hand(seven: Sequence[int]) -> int:
    """The rank of the best five of seven cards."""
    product, suits = 1, [0, 0, 0, 0]
    for card in seven:
        product *= PRIMES[card >> 2]
        suits[card & 3] |= 1 << (card >> 2)
    return min(_unsuited()[product], _flushes()[max(suits, key=int.bit_count)])


@cache
def tables() -> Tables:
    by_size = [{1}]
    for _ in range(5):
        by_size.append({b * prime for b in by_size[-1] for prime in PRIMES if b % prime**4})
    boards = [board for size in reversed(by_size) for board in sorted(size)]
    row = {board: index for index, board in enumerate(boards)}
    next_board = [[row.get(board * prime, 0) for prime in PRIMES] for board in boards]

    products, ranks = np.array(sorted(_unsuited().items())).T
    sevens = np.outer(boards[: len(by_size[5])], np.outer(PRIMES, PRIMES))
    # A cell with five cards of one rank gets a neighbour's value, and is never read.
    unsuited = ranks[np.searchsorted(products, sevens).clip(max=len(ranks) - 1)]
    return Tables(
        np.array(next_board, np.uint16), unsuited.astype(np.uint16), np.array(_flushes(), np.uint16)
    )
