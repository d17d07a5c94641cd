"""Policies, prompt strategies, reply parsing and model backends."""

from typing import TYPE_CHECKING

from sayso.core.lazy import lazy_names

if TYPE_CHECKING:
    from sayso.agents.parsing.answers import extract_answer

__all__ = ["extract_answer"]
__getattr__ = lazy_names(__name__, {"extract_answer": "sayso.agents.parsing.answers"})
