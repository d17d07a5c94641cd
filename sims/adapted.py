"""A user's PettingZoo environment, as a game whose steps can be scored."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from gymnasium import spaces

from sayso.core.numerals import amount_in
from sayso.core.text import well_formed
from sayso.sims.game import Briefing, Move, Truth, Vocabulary
from sayso.sims.rule import Context, Rule

MAX_STEPS = 10_000


@dataclass(frozen=True)
class Declared:
    """What an environment says of itself. A run stores it, and so opens without the user's code."""

    rule: Rule
    introduction: str
    amount: str | None = None
    message: str | None = None
    """What each is, if an action has one."""

    @property
    def vocabulary(self) -> Vocabulary:
        forms = {a: (a, f"{a}s", f"{a.removesuffix('e')}ing") for a in self.rule.actions}
        return Vocabulary({word: (action,) for action, words in forms.items() for word in words})

    @property
    def briefing(self) -> Briefing:
        parts = [('"action": "<one legal action>"', f'"action": "({"|".join(self.rule.actions)})"')]
        if self.amount:
            parts.append((f'"amount": <{self.amount}>', '"amount": (0|[1-9][0-9]{0,8})'))
        if self.message:
            parts.append((f'"message": "<{self.message}>"', r'"message": "[^"\\\n{}]{1,200}"'))
        shown, pattern = (", ".join(each) for each in zip(*parts, strict=True))
        persona = "a careful professional, who knows what a good outcome is and holds out for it"
        return Briefing(
            self.introduction, persona, self.rule.actions, f"{{{shown}}}", rf"\{{{pattern}\}}"
        )


class Adapted:
    """A fault of the environment's is a ValueError that says what is expected of it."""

    def __init__(self, env: Any, declared: Declared) -> None:
        self._env, self._declared, self.rule = env, declared, declared.rule
        self.possible_agents = list(env.possible_agents)
        self._shown: tuple[object, ...] = ()
        """This turn's observation and info. Observing again could draw the environment's dice."""

    def agent_iter(self) -> Iterator[str]:
        yield from self._env.agent_iter(MAX_STEPS)
        if self._env.agents:
            raise ValueError(
                f"An episode is not over after {MAX_STEPS:,} steps, which is the limit."
            )

    def last(self) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self._env.last()
        if not (terminated or truncated or isinstance(info.get("text"), str)):
            raise ValueError(f"infos[{self._env.agent_selection!r}] has no 'text' for the agent.")
        self._shown = observation, info
        shown = {"view": None, **info, "text": well_formed(str(info.get("text", "")))}
        return observation, float(reward), terminated, truncated, shown

    def step(self, action: Any) -> None:
        if action is None:
            self._shown = ()
            self._env.step(None)
            return
        move, self._shown = self.interpret(action), ()
        number = self.rule.actions.index(move.action)
        numbered = isinstance(self._env.action_space(self._env.agent_selection), spaces.Discrete)
        whole = {"action": number, "amount": move.amount, "message": move.message or ""}
        self._env.step(number if numbered else whole)

    def truth(self) -> Truth:
        given, inputs = self._env.truth(), {}
        for each in self.rule.inputs:
            if each.name not in given or not each.low <= given[each.name] <= each.high:
                raise ValueError(
                    f"truth() should give {each.name!r} from {each.low:g} to {each.high:g}; it "
                    f"gave {given!r:.200}."
                )
            inputs[each.name] = float(given[each.name])
        return Truth(inputs, context := self._context(), self.rule.decide(inputs, context))

    def interpret(self, action: object) -> Move:
        """An unreadable or illegal action becomes `otherwise`, or else the first legal one."""
        if isinstance(action, Move):
            return action
        asked = action if isinstance(action, Mapping) else {"action": action}
        word, legal = asked.get("action"), self._context().legal
        stand_in = self.rule.otherwise if self.rule.otherwise in legal else legal[0]
        if not isinstance(word, str) or (word := word.strip().lower()) not in self.rule.actions:
            return Move(stand_in, substituted="unreadable action")
        amount = _amount(asked.get("amount")) if self._declared.amount else None
        if word not in legal:
            return Move(stand_in, None, word, amount, "illegal action")
        message = well_formed(str(asked.get("message") or "")) if self._declared.message else None
        return Move(word, None if amount is None else round(amount), word, amount, message=message)

    def history(self) -> dict[str, Any]:
        return {}

    def _context(self) -> Context:
        legal = set(self._env.legal() if hasattr(self._env, "legal") else self.rule.actions)
        if self.rule.otherwise not in legal or not legal <= set(self.rule.actions):
            raise ValueError(
                f"legal() should give actions of the rule, {self.rule.otherwise!r} always among "
                f"them; it gave {sorted(legal)}."
            )
        legal -= self._masked()
        if not legal:
            raise ValueError("action_mask leaves no legal action to an agent that is to act.")
        situation = self._env.situation() if hasattr(self._env, "situation") else None
        return Context(tuple(action for action in self.rule.actions if action in legal), situation)

    def _masked(self) -> set[str]:
        """The actions that PettingZoo's `action_mask` rules out, in the observation or the info."""
        if not self._shown:
            self.last()
        masks = (place.get("action_mask") for place in self._shown if isinstance(place, Mapping))
        mask = next((mask for mask in masks if mask is not None), None)
        if isinstance(mask, Mapping):
            mask = mask.get("action")
        if mask is None:
            return set()
        if len(mask) != len(actions := self.rule.actions):
            raise ValueError(
                f"action_mask should have an entry for each of {actions}; it has {len(mask)}."
            )
        return {action for action, allowed in zip(actions, mask, strict=True) if not allowed}


def _amount(written: object) -> float | None:
    amount = amount_in(written)
    return amount if amount is not None and abs(amount) < 1e15 else None
