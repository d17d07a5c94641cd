"""Plays random hands on our engine and on pokerkit, and compares them at every step.

python -m tests.sims.oracle 20000
"""

import random
import sys
import warnings
from collections import Counter

from pokerkit import Automation, ChipsPushing, Mode, NoLimitTexasHoldem

from sayso.sims.poker.cards import spell
from sayso.sims.poker.hand import Hand, Stakes

AUTOMATIONS = tuple(
    set(Automation) - {Automation.HOLE_DEALING, Automation.BOARD_DEALING, Automation.CARD_BURNING}
)


def random_hand(rng):
    """Stacks from one chip up, and often a small deck, so that all-ins and ties are common."""
    seats = rng.randint(2, 9)
    stacks = tuple(rng.randint(1, rng.choice([15, 60, 200, 1000])) for _ in range(seats))
    blinds = (5, 10, *[0] * (seats - 2))
    antes, dead = rng.choice(
        [((0,) * seats, False)] * 2 + [((2,) * seats, False), ((0, 10, *[0] * (seats - 2)), True)]
    )
    if seats == 2:
        blinds, antes = blinds[::-1], antes[::-1]
    deck = rng.sample(range(rng.choice([0, 28]), 52), 2 * seats + 5)
    holes = [tuple(deck[2 * seat : 2 * seat + 2]) for seat in range(seats)]
    return Hand(Stakes(stacks, blinds, antes, 10, dead), holes, tuple(deck[-5:]))


def pokerkit_twin(hand):
    stakes = hand.stakes
    order = -1 if len(hand.seats) == 2 else 1
    state = NoLimitTexasHoldem.create_state(
        AUTOMATIONS,
        not stakes.dead_antes,
        stakes.antes[::order],
        stakes.blinds[::order],
        stakes.min_bet,
        stakes.stacks,
        len(hand.seats),
        mode=Mode.TOURNAMENT,
    )
    for seat in hand.seats:
        state.deal_hole(spell(hand.holes[seat]), seat)
    return state


def deal_board(state, hand):
    while state.can_burn_card("??"):
        state.burn_card("??")
        dealt = len(state.board_cards)
        state.deal_board(spell(hand.runout[dealt : max(3, dealt + 1)]))


def random_action(hand, rng):
    """None folds, 0 calls, and any other number is a raise. pokerkit allows no free fold."""
    raises = hand.raise_range()
    roll = rng.random()
    if raises and roll < 0.35:
        return rng.choice([*raises, rng.randint(*raises), raises[0]])
    return None if roll > 0.8 and hand.to_call(hand.actor) else 0


def act(hand, action):
    if action is None:
        hand.fold()
    elif action:
        hand.raise_to(action)
    else:
        hand.call()


def act_in_pokerkit(state, action):
    if action is None:
        state.fold()
    elif action:
        state.complete_bet_or_raise_to(action)
    else:
        state.check_or_call()


def with_odd_chips_spread(state):
    """pokerkit's finishing stacks, with each pot's odd chips handed out one at a time."""
    stacks = list(state.stacks)
    for push in state.operations:
        if isinstance(push, ChipsPushing):
            # Beaten hands are out by now, but a seat may be in for a side pot alone.
            seats = list(state.pots)[push.pot_index].player_indices
            hands = {seat: state.get_hand(seat, 0, 0) for seat in seats}
            winners = [s for s in seats if len(seats) == 1 or hands[s] == max(hands.values())]
            odd = push.amounts[winners[0]] - push.amounts[winners[-1]]
            for seat in winners[1:odd]:
                stacks[winners[0]] -= 1
                stacks[seat] += 1
    return stacks


def compare(seed, seen):
    rng = random.Random(seed)
    hand = random_hand(rng)
    state = pokerkit_twin(hand)
    deal_board(state, hand)
    while hand.actor is not None:
        least = state.min_completion_betting_or_raising_to_amount
        theirs = least and (least, state.max_completion_betting_or_raising_to_amount)
        assert hand.actor == state.actor_index, seed
        assert hand.to_call(hand.actor) == state.checking_or_calling_amount, seed
        assert hand.raise_range() == theirs, seed
        action = random_action(hand, rng)
        act(hand, action)
        act_in_pokerkit(state, action)
        deal_board(state, hand)
        seen["steps"] += 1
    assert not state.status, seed
    assert hand.stacks == with_odd_chips_spread(state), seed
    seen["hands"] += 1
    seen["with side pots"] += sum(isinstance(op, ChipsPushing) for op in state.operations) > 1
    seen["with odd chips spread"] += hand.stacks != state.stacks


def compare_many(hands):
    seen = Counter()
    with warnings.catch_warnings(action="ignore"):
        for seed in range(hands):
            compare(seed, seen)
    return seen


if __name__ == "__main__":
    print(dict(compare_many(int(sys.argv[1]))))
