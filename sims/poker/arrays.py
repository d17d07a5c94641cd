"""A view as arrays, and the numbered actions, for reinforcement learning."""

from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from sayso.sims.poker.cards import parse_cards
from sayso.sims.poker.view import View

RAISES_IN_POTS = (0.0, 0.5, 1.0, 2.0, float("inf"))
"""Actions 2 to 6, after fold and call: the least raise, half a pot, a pot, two pots, all in."""
ACTIONS = 2 + len(RAISES_IN_POTS)

_CARDS = 2 * 52


def observation_space(seats: int) -> spaces.Dict:
    return spaces.Dict(
        observation=spaces.Box(0, 1, (_CARDS + 2 + 4 * seats,), np.float32),
        action_mask=spaces.Box(0, 1, (ACTIONS,), np.int8),
    )


def encode(view: View, all_chips: int) -> dict[str, NDArray[Any]]:
    """Hole, board, pot, to call; then for each seat: is it mine, is it in, its stack, its bet."""
    seats = range(len(view.stacks))
    vector = np.zeros(_CARDS + 2 + 4 * len(seats), np.float32)
    vector[[*parse_cards(view.hole), *[52 + card for card in parse_cards(view.board)]]] = 1
    vector[_CARDS:] = [
        view.pot / all_chips,
        view.to_call / all_chips,
        *[seat == view.seat for seat in seats],
        *view.in_hand,
        *[chips / all_chips for chips in view.stacks + view.bets],
    ]
    mask = [bool(view.legal)] * 2 + ["raise" in view.legal] * len(RAISES_IN_POTS)
    return {"observation": vector, "action_mask": np.array(mask, np.int8)}
