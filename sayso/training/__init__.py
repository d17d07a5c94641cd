"""Prompts from a game with a rule, and a reward for a reply to one, in the form that TRL takes."""

from sayso.training.rewards import reward
from sayso.training.states import prompts

__all__ = ["prompts", "reward"]
