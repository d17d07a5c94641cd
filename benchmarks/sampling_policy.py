"""A policy whose time all goes to plain Python: it estimates its equity with treys."""

from treys import Card, Deck, Evaluator

import sayso

EVALUATOR = Evaluator()


class Sampler:
    def __init__(self, rollouts: int) -> None:
        self._rollouts = rollouts

    def act(self, turn: sayso.Turn) -> sayso.Decision:
        hole, board = ([*map(Card.new, x.split())] for x in (turn.view.hole, turn.view.board))
        rest, wins = [card for card in Deck.GetFullDeck() if card not in hole + board], 0
        for _ in range(self._rollouts):
            drawn = turn.rng.sample(rest, 7 - len(board))
            shared = board + drawn[2:]
            wins += EVALUATOR.evaluate(hole, shared) <= EVALUATOR.evaluate(drawn[:2], shared)
        inputs = {"equity": wins / self._rollouts, "pot_odds": turn.view.pot_odds}
        conclusion = turn.rule.decide(inputs, turn.context)
        return sayso.Decision(conclusion, inputs=inputs, conclusion=conclusion)
