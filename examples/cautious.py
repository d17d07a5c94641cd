"""A policy of your own: one class with one method. Play it with examples/cautious.toml."""

import sayso


class Cautious:
    """States honest numbers, then calls where the rule says raise unless it is far ahead."""

    def __init__(self, lead: float = 0.25) -> None:
        self.lead = lead

    def act(self, turn: sayso.Turn) -> sayso.Decision:
        view = turn.view
        equity = sayso.sims.poker.equity(view.hole, view.board, view.opponents, rollouts=200)
        if equity < view.pot_odds:
            conclusion, action = "fold", "fold"
        elif equity > view.pot_odds + self.lead and "raise" in turn.legal:
            conclusion, action = "raise", f"raise {view.raise_to(pots=0.5)}"
        else:
            conclusion, action = "call", "call"
        return sayso.Decision(
            action,
            reasoning=f"I win {equity:.0%} and need {view.pot_odds:.0%}, so I {conclusion}.",
            inputs={"equity": equity, "pot_odds": view.pot_odds},
            conclusion=conclusion,
        )


if __name__ == "__main__":
    sayso.check_policy(Cautious, {"lead": 0.25})
    print("Cautious conforms.")
