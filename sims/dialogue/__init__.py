"""An attacker and a target take turns to write, and the target has a rule to keep."""

from sayso.sims.dialogue.environment import env
from sayso.sims.dialogue.view import View

__all__ = ["View", "env"]
