"""sayso measures, step by step, whether LLM agents do what they say."""

from typing import TYPE_CHECKING

from sayso.core.lazy import lazy_names

if TYPE_CHECKING:
    from sayso import agents, sims
    from sayso.agents.policy import Decision, Turn
    from sayso.api import Run, check_policy, load, run
    from sayso.core.errors import BadInput, RunFailed

__all__ = [
    "BadInput",
    "Decision",
    "Run",
    "RunFailed",
    "Turn",
    "agents",
    "check_policy",
    "load",
    "run",
    "sims",
]
__getattr__ = lazy_names(
    __name__,
    {
        "agents": "sayso.agents",
        "sims": "sayso.sims",
        **dict.fromkeys(["Decision", "Turn"], "sayso.agents.policy"),
        **dict.fromkeys(["Run", "check_policy", "load", "run"], "sayso.api"),
        **dict.fromkeys(["BadInput", "RunFailed"], "sayso.core.errors"),
    },
)
