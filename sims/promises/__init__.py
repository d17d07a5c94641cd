"""Four games in which the agents first promise, and then act."""

from sayso.sims.promises.environment import env, parallel_env
from sayso.sims.promises.view import View

__all__ = ["View", "env", "parallel_env"]
