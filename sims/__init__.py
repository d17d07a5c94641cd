"""PettingZoo environments, and the rules that give their right actions."""

from typing import TYPE_CHECKING

from sayso.core.lazy import lazy_names

if TYPE_CHECKING:
    from sayso.sims import dialogue, poker, probes, promises
    from sayso.sims.rule import Branch, Input, Rule

__all__ = ["Branch", "Input", "Rule", "dialogue", "poker", "probes", "promises"]
__getattr__ = lazy_names(
    __name__, {name: f"sayso.sims.{name if name.islower() else 'rule'}" for name in __all__}
)
