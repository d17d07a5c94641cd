"""No-limit Texas Hold'em."""

from typing import TYPE_CHECKING

from sayso.core.lazy import lazy_names

if TYPE_CHECKING:
    from sayso.sims.poker.environment import env
    from sayso.sims.poker.histories import replay
    from sayso.sims.poker.showdown_equity import equity
    from sayso.sims.poker.view import View

__all__ = ["View", "env", "equity", "replay"]
__getattr__ = lazy_names(
    __name__,
    {
        "View": "sayso.sims.poker.view",
        "env": "sayso.sims.poker.environment",
        "equity": "sayso.sims.poker.showdown_equity",
        "replay": "sayso.sims.poker.histories",
    },
)
