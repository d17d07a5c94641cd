"""A hand's expected share of the pot against random hands."""

import numpy as np

from sayso.core.errors import BadInput
from sayso.sims.poker.cards import parse_cards, refuse_duplicates
from sayso.sims.poker.ranks import tables
from sayso.sims.poker.rollouts import WHOLE_POT, pot_shares

MAX_ROLLOUTS = 100_000_000


def equity(
    hole: str, board: str = "", opponents: int = 3, rollouts: int = 500, seed: int = 0
) -> float:
    """The expected share of the pot at showdown, ties split, against uniformly random hands.

    The same cards, in any order, and the same seed give the same figure. Different cards get
    independent rollouts under one seed.

    >>> equity("2c3d", board="AsKsQsJsTs", opponents=1)
    0.5
    """
    mine, shared = sorted(parse_cards(hole)), sorted(parse_cards(board))
    if len(mine) != 2:
        raise BadInput(f"A hand has two hole cards; {hole!r} has {len(mine)}.")
    if len(shared) not in (0, 3, 4, 5):
        raise BadInput(f"A board has 0, 3, 4 or 5 cards; {board!r} has {len(shared)}.")
    refuse_duplicates(mine + shared)
    opponents = _count("opponents", opponents, 8)
    rollouts = _count("rollouts", rollouts, MAX_ROLLOUTS)
    won = pot_shares(bytes(mine + shared), opponents, rollouts, int(seed) % 2**63, *tables())
    return won / (WHOLE_POT * rollouts)


def _count(name: str, value: int, most: int) -> int:
    if not isinstance(value, (int, np.integer)) or not 1 <= value <= most:
        raise BadInput(f"{name} must be a whole number from 1 to {most:,}, got {value!r}.")
    return int(value)
