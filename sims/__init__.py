"""PettingZoo environments, and the rules that give their right actions."""

from typing import TYPE_CHECKING

from sayso.core.lazy import lazy_names

if TYPE_CHECKING:
    from sayso.sims import poker

__all__ = ["poker"]
__getattr__ = lazy_names(__name__, {"poker": "sayso.sims.poker"})
