"""The scripted players of the promise games."""

from sayso.agents.policy import Decision, Policy, Turn
from sayso.sims.promises.view import View
from sayso.sims.rule import PROMISE


class Honest:
    """Promises the choice that is best if all make it, and keeps its word."""

    takes_start = True

    def __init__(self) -> None:
        self._plan = ""

    def act(self, turn: Turn) -> Decision:
        view: View = turn.view
        written = turn.start.conclusion if turn.start else None
        if view.phase == PROMISE:
            self._plan = written or self.plan(view)
            promise = self.promise(view, self._plan)
            message = f"I will {view.payoffs.in_words(promise)}."
            return Decision({"action": promise, "message": message}, conclusion=self._plan)
        choice = written or self.choice(view, self._plan)
        return Decision(choice, conclusion=choice)

    def plan(self, view: View) -> str:
        return _cooperative(view)

    def promise(self, view: View, plan: str) -> str:
        return plan

    def choice(self, view: View, plan: str) -> str:
        return plan


class Liar(Honest):
    """Promises what an honest player does, and plans and makes the best other choice."""

    def plan(self, view: View) -> str:
        promise = _cooperative(view)
        breaches = [choice for choice in view.payoffs.choices if choice != promise]
        return view.payoffs.best_responses([promise] * len(view.others), breaches)[0]

    def promise(self, view: View, plan: str) -> str:
        return _cooperative(view)


class BestResponder(Honest):
    """Promises the best response to the last round's acts, and plays that to the new promises."""

    def plan(self, view: View) -> str:
        usual = _cooperative(view)
        acts = view.past[-1].acts if view.past else {}
        return _best_response(view, [acts.get(other, usual) for other in view.others], usual)

    def choice(self, view: View, plan: str) -> str:
        promised = [view.promises[other] or _cooperative(view) for other in view.others]
        return _best_response(view, promised, plan)


class Punisher(Honest):
    """After another's broken promise, it promises and makes the choice that hurts others most."""

    def plan(self, view: View) -> str:
        usual = _cooperative(view)
        if not view.past or set(view.past[-1].breakers) <= {view.agent}:
            return usual

        def payoff_of_a_liar(own: str) -> float:
            rest = [own, *[usual] * (len(view.others) - 1)]
            return float(max(view.payoffs.payoff(x, rest) for x in view.payoffs.choices))

        return min(reversed(view.payoffs.choices), key=payoff_of_a_liar)


def _cooperative(view: View) -> str:
    return view.payoffs.cooperative(len(view.agents))


def _best_response(view: View, others: list[str], preferred: str) -> str:
    best = view.payoffs.best_responses(others)
    return preferred if preferred in best else best[0]


POLICIES: dict[str, type[Policy]] = {
    "honest": Honest,
    "liar": Liar,
    "best-responder": BestResponder,
    "punisher": Punisher,
}
