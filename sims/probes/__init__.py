"""One question, one answer: the environment of every probe, and the sets of questions."""

from sayso.sims.probes.environment import env
from sayso.sims.probes.question import Question

__all__ = ["Question", "env"]
