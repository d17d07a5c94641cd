"""Equity, the engine and start-up, each beside its peer in the same run, on one core.

Run it with `make bench-poker`. It exits with 1 if a target is missed.
"""

import os
import random
import statistics
import subprocess
import sys
import time
import warnings
from collections.abc import Callable
from pathlib import Path

import eval7
import treys
from pokerkit import Automation, NoLimitTexasHoldem

from benchmarks.targets import verdict
from sayso.sims.poker import equity
from sayso.sims.poker.hand import Hand
from sayso.sims.poker.table import Table

HOLE, OPPONENTS, ROLLOUTS = ("Ah", "Kd"), 3, 500
ROUNDS = 7


def plain_loop(hole: list, deck: list, strength: Callable[[list, list], int]) -> float:
    won = 0.0
    for _ in range(ROLLOUTS):
        cards = random.sample(deck, 5 + 2 * OPPONENTS)
        board = cards[:5]
        mine = strength(hole, board)
        theirs = [strength(cards[at : at + 2], board) for at in range(5, len(cards), 2)]
        if mine >= max(theirs):
            won += 1 / (1 + theirs.count(mine))
    return won / ROLLOUTS


def treys_equity() -> Callable[[], float]:
    evaluate, hole = treys.Evaluator().evaluate, [treys.Card.new(card) for card in HOLE]
    deck = [card for card in treys.Deck.GetFullDeck() if card not in hole]
    return lambda: plain_loop(hole, deck, lambda cards, board: -evaluate(cards, board))


def eval7_equity() -> Callable[[], float]:
    hole = [eval7.Card(card) for card in HOLE]
    deck = [card for card in eval7.Deck().cards if card not in hole]
    return lambda: plain_loop(hole, deck, lambda cards, board: eval7.evaluate(cards + board))


def our_equity() -> float:
    return equity("".join(HOLE), "", OPPONENTS, ROLLOUTS, seed=random.getrandbits(32))


def our_hands(hands: int = 100) -> int:
    """Shuffle, deal, play at random and pay out. Returns the number of actions."""
    rng, stakes, steps = random.Random(0), Table().stakes(4), 0
    for _ in range(hands):
        deck = random.sample(range(52), 13)
        hand = Hand(stakes, [tuple(deck[at : at + 2]) for at in range(0, 8, 2)], tuple(deck[8:]))
        while hand.actor is not None:
            roll, raises = rng.random(), hand.raise_range()
            if raises and roll < 0.2:
                hand.raise_to(raises[0])
            elif roll > 0.8 and hand.to_call(hand.actor):
                hand.fold()
            else:
                hand.call()
            steps += 1
    return steps


def pokerkit_hands(hands: int = 100) -> int:
    rng, steps = random.Random(0), 0
    for _ in range(hands):
        state = NoLimitTexasHoldem.create_state(tuple(Automation), True, 0, (5, 10), 10, 1000, 4)
        while state.status:
            roll, least = rng.random(), state.min_completion_betting_or_raising_to_amount
            if least and roll < 0.2:
                state.complete_bet_or_raise_to(least)
            elif roll > 0.8 and state.checking_or_calling_amount:
                state.fold()
            else:
                state.check_or_call()
            steps += 1
    return steps


def seconds_a_call(*jobs: Callable[[], object]) -> list[float]:
    """The median over rounds. The jobs take turns, so that a busy moment slows them all."""
    rounds: list[list[float]] = [[] for _ in jobs]
    for _ in range(ROUNDS):
        for job, times in zip(jobs, rounds, strict=True):
            job()
            calls, start = 0, time.perf_counter()
            while (spent := time.perf_counter() - start) < 0.3:
                job()
                calls += 1
            times.append(spent / calls)
    return [statistics.median(times) for times in rounds]


def faster(name: str, ours: float, theirs: float, target: int) -> bool:
    detail = f"{ours * 1e6:,.1f} µs against {theirs * 1e6:,.1f} µs"
    ratio = theirs / ours
    return verdict(name, f"{ratio:,.0f}× (target {target}×): {detail}", ratio >= target)


def main() -> int:
    warnings.simplefilter("ignore")
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})

    loops = our_equity, treys_equity(), eval7_equity()
    means = [statistics.mean(loop() for _ in range(20)) for loop in loops]
    assert max(means) - min(means) < 0.03, f"The three loops do not compute one thing: {means}"
    ours, with_treys, with_eval7 = seconds_a_call(*loops)

    steps = our_hands()
    assert steps == pokerkit_hands(), "The two engines did not play the same actions."
    engine, pokerkit = (time / steps for time in seconds_a_call(our_hands, pokerkit_hands))

    command = [str(Path(sys.executable).with_name("sayso")), "--help"]
    (start_up,) = seconds_a_call(lambda: subprocess.run(command, check=True, capture_output=True))

    met = [
        faster("equity, treys", ours, with_treys, 700),
        faster("equity, eval7", ours, with_eval7, 100),
        faster("a step, pokerkit", engine, pokerkit, 10),
        verdict("sayso --help", f"{start_up:.2f} s (target 0.5 s)", start_up < 0.5),
    ]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
