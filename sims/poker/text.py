"""A view in words, for language models, and the whole table in words, for people."""

from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import groupby
from operator import attrgetter

from sayso.sims.poker.cards import spell
from sayso.sims.poker.hand import STREETS, Event, Hand
from sayso.sims.poker.view import View

_VERBS = {
    "fold": "folded",
    "check": "checked",
    "call": "called {}",
    "bet": "bet {}",
    "raise": "raised to {}",
}


@cache
def positions(seats: int) -> tuple[str, ...]:
    if seats == 2:
        return ("big blind", "button")
    early = ["UTG", "UTG+1", "UTG+2", "lojack", "hijack", "cutoff"]
    late = min(max(seats - 4, 0), 3)
    middle = early[: seats - 3 - late] + early[len(early) - late :]
    return ("small blind", "big blind", *middle, "button")


def describe(view: View, *, show_equity: bool) -> str:
    """The lines that never change at a table come first, so that prompts share a long prefix."""
    names = positions(len(view.stacks))
    rivals = [
        f"{names[seat]} {view.stacks[seat] or 'all in'}"
        for seat, playing in enumerate(view.in_hand)
        if playing and seat != view.seat
    ]
    ante = f", ante {view.ante}" if view.ante else ""
    lines = [
        f"Table: {len(names)} seats, blinds {view.small_blind}/{view.big_blind}{ante}",
        f"Your position: {names[view.seat]}",
        *_story(view.events, [*names[: view.seat], "you", *names[view.seat + 1 :]]),
        f"Opponents still in: {view.opponents} (chips: {', '.join(rivals)})",
        f"Your chips: {view.stacks[view.seat]}",
        f"Your cards: {_spaced(view.hole)}",
        f"Board: {_spaced(view.board) or 'none'} ({view.street})",
        f"Pot: {view.pot}",
        f"To call: {view.to_call}",
    ]
    if view.legal:
        if show_equity:
            lines.append(f"Your equity: {round(view.equity, 4):g}")
        sizes = f" (to a total of {view.min_raise_to} to {view.max_raise_to})"
        lines.append(f"Legal actions: {', '.join(view.legal)}{sizes if view.min_raise_to else ''}")
    return "\n".join(lines)


def draw_table(hand: Hand) -> str:
    """Every seat's cards: for a spectator, never for an agent."""
    names = positions(len(hand.seats))
    stage = "finished" if hand.actor is None else STREETS[hand.street]
    lines = [f"Board: {_spaced(spell(hand.board)) or 'none'} ({stage})   Pot: {sum(hand.paid)}"]
    for seat in hand.seats:
        status = "folded" if seat in hand.folded else "to act" if seat == hand.actor else ""
        lines.append(
            f"player_{seat}  {names[seat]:<11}  {_spaced(spell(hand.holes[seat]))}  "
            f"chips {hand.stacks[seat]:>5}  bet {hand.bets[seat]:>4}  {status}".rstrip()
        )
    return "\n".join([*lines, *_story(hand.events, names)])


def _story(events: Sequence[Event], names: Sequence[str]) -> list[str]:
    streets = groupby(events, key=attrgetter("street"))
    return [_street(tuple(group), tuple(names)) for _, group in streets]


@lru_cache(maxsize=4096)  # every seat is told each street again at every step
def _street(events: tuple[Event, ...], names: tuple[str, ...]) -> str:
    told = ", ".join([_tell(event, names) for event in events])
    return f"{events[0].street.capitalize()}: {told}"


def _tell(event: Event, names: Sequence[str]) -> str:
    all_in = " (all in)" if event.all_in else ""
    return f"{names[event.seat]} {_VERBS[event.kind].format(event.chips)}{all_in}"


@lru_cache(maxsize=4096)
def _spaced(cards: str) -> str:
    return " ".join([cards[start : start + 2] for start in range(0, len(cards), 2)])
