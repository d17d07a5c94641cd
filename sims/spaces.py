"""The action space of an agent that answers in words."""

from typing import Any

from gymnasium import spaces


class AnyText(spaces.Text):
    """It samples short ASCII, and holds every string: the stock space refuses most real text."""

    def __init__(self) -> None:
        super().__init__(max_length=40)

    def contains(self, x: Any) -> bool:
        return isinstance(x, str)
