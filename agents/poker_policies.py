"""The scripted poker players."""

import numpy as np

from sayso.agents.policy import Decision, Policy, Start, Turn


class Reference:
    """Follows the rule on the true numbers, and raises the size of the pot."""

    takes_start = True

    def act(self, turn: Turn) -> Decision:
        assert turn.rule is not None
        start = turn.start or Start()
        inputs = start.inputs or {"equity": turn.view.equity, "pot_odds": turn.view.pot_odds}
        conclusion = start.conclusion or turn.rule.decide(inputs, turn.context)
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
