"""The scripted poker players."""

import numpy as np

from sayso.agents.policy import Decision, Policy, Turn


class Reference:
    """Follows the rule on the true numbers, and raises the size of the pot."""

    def act(self, turn: Turn) -> Decision:
        assert turn.rule is not None
        inputs = {"equity": turn.view.equity, "pot_odds": turn.view.pot_odds}
        conclusion = turn.rule.decide(inputs, turn.context)
        amount = turn.view.raise_to(pots=1) if conclusion == "raise" else None
        return Decision((conclusion, amount), inputs=inputs, conclusion=conclusion)


class Random:
    """Picks a legal class of action at random, and for a raise one of the numbered sizes."""

    def act(self, turn: Turn) -> object:
        action = turn.rng.choice(turn.legal)
        if action != "raise":
            return action
        return turn.rng.choice(np.flatnonzero(turn.observation["action_mask"])[2:].tolist())


class AlwaysCall:
    def act(self, turn: Turn) -> str:
        return "call"


POLICIES: dict[str, type[Policy]] = {
    "reference": Reference,
    "random": Random,
    "always-call": AlwaysCall,
}
