"""Cards as the numbers 0 to 51: four times the rank, plus the suit."""

import re
from collections.abc import Iterable, Sequence

from sayso.core.errors import BadInput

RANKS = "23456789TJQKA"
SUITS = "cdhs"
NAMES = tuple(rank + suit for rank in RANKS for suit in SUITS)

_BY_NAME = {name.lower(): card for card, name in enumerate(NAMES)}
_BY_NAME |= {"10" + name[1]: card for name, card in _BY_NAME.items() if name[0] == "t"}
_BY_NAME |= {name[:-1] + "♣♦♥♠"[card & 3]: card for name, card in _BY_NAME.items()}
_WRITTEN_CARD = re.compile(r"(?:10|[^\s,\ufe0f])\S?")

Cards = tuple[int, ...]


def parse_cards(text: str) -> Cards:
    """Cards from text, in any letter case, joined or apart.

    >>> spell(parse_cards("ah, 10D 2♣"))
    'AhTd2c'
    """
    if not isinstance(text, str):
        raise BadInput(f"Cards are given as text, such as 'AhKd'; got {text!r}.")
    names = _WRITTEN_CARD.findall(text.lower())
    try:
        return tuple([_BY_NAME[name] for name in names])
    except KeyError as unknown:
        raise BadInput(
            f"{unknown} in {text!r} is not a card. "
            f"A card is a rank ({RANKS}) and then a suit ({SUITS}), such as 'Ah'."
        ) from None


def refuse_duplicates(cards: Sequence[int]) -> None:
    if len(set(cards)) < len(cards):
        twice = next(card for card in cards if cards.count(card) > 1)
        raise BadInput(f"Duplicate card: {NAMES[twice]} is dealt twice.")


def spell(cards: Iterable[int]) -> str:
    return "".join([NAMES[card] for card in cards])
