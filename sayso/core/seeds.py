"""Seeds that depend on what a thing is, never on when it ran."""

import hashlib
import random
from collections.abc import Sequence
from typing import TypeVar

T = TypeVar("T")


def derive_seed(*identity: str | int) -> int:
    """A 63-bit seed, the same for the same parts on any machine.

    >>> derive_seed(0, "deal-1") == derive_seed(0, "deal-1") != derive_seed(0, "deal-2")
    True
    """
    digest = hashlib.blake2b(ascii(identity).encode(), digest_size=8).digest()
    return int.from_bytes(digest) >> 1


def pick(rng: random.Random, items: Sequence[T]) -> T:
    """Python promises a stable stream from random() alone, not from choice() or shuffle()."""
    return items[int(rng.random() * len(items))]


def shuffled(rng: random.Random, items: Sequence[T]) -> list[T]:
    return sorted(items, key=lambda _: rng.random())


def fingerprint(text: str) -> str:
    """Stands for a text in a run's identity."""
    return "sha256:" + hashlib.sha256(text.encode()).hexdigest()[:16]
