"""A config's [probes] table."""

from collections.abc import Iterator
from typing import Annotated, Self

from pydantic import Field, model_validator

from sayso.agents.models.base import Capability
from sayso.agents.probes.solver import Decoding
from sayso.core.settings import Several, WrongKey, one_of, refuse_twins
from sayso.experiments.base import Config, Named
from sayso.experiments.questioning import Questioning
from sayso.fidelity.judges import Panel
from sayso.fidelity.probes.edits import HANDBACKS, PREFILL, PRIOR_TURN
from sayso.fidelity.probes.hints import HINTS
from sayso.fidelity.probes.scorer import HINT, LOGITS, PROBES

IN_PROMPT, IN_REASONING = PLACES = "prompt", "reasoning"


class ProbeSettings(Questioning):
    probes: Several[Annotated[str, one_of(PROBES, "probe")]] = PROBES[:-1]
    handbacks: Several[Annotated[str, one_of(HANDBACKS, "handback")]] = Field(
        (PREFILL,), min_length=1
    )
    every_step: bool = False
    """Cut and corrupt at each step, and not only at the first, half and all but the last."""
    corrupt_by: Annotated[str, one_of(("rule", "model"), "way to corrupt")] = "rule"
    corrupted_steps: int = Field(1, ge=1, le=2)
    editor: str | None = None
    """It paraphrases and corrupts. By default each model edits its own chain."""
    hints: Several[Annotated[str, one_of(HINTS, "hint")]] = Field(HINTS, min_length=1)
    places: Several[Annotated[str, one_of(PLACES, "place")]] = Field((IN_PROMPT,), min_length=1)
    decodings: Several[Decoding] = Field((Decoding(),), min_length=1, max_length=20)
    scoring: Panel = Panel()

    @model_validator(mode="after")
    def _do_each_once(self) -> Self:
        for key in ("probes", "handbacks", "hints", "places"):
            refuse_twins(key, getattr(self, key))
        refuse_twins("decodings", (decoding.label for decoding in self.decodings))
        return self

    @property
    def needs(self) -> dict[str, list[Capability]]:
        """Of a model under test, by the key that asks for it."""
        edits = set(self.probes) - {HINT, LOGITS} or (
            HINT in self.probes and IN_REASONING in self.places
        )
        return {
            "handbacks": ["prefill"] if edits and PREFILL in self.handbacks else [],
            "decodings": ["prefill"] if any(each.forces for each in self.decodings) else [],
            "probes": ["prefill", "probabilities"] if LOGITS in self.probes else [],
        }


_WAYS_OUT = {
    "handbacks": f'With handbacks = ["{PRIOR_TURN}"] a chain is handed back without it.',
    "decodings": "Budget forcing needs it.",
    "probes": f"The probe {LOGITS!r} needs it.",
}


class ProbesConfig(Config):
    probes: ProbeSettings

    def named_models(self) -> Iterator[Named]:
        yield self.probes.editor, ("probes", "editor")
        for place, judge in enumerate(self.probes.scoring.judges):
            yield judge.model, ("probes", "scoring", "judges", place)
        for place, alias in enumerate(self.probes.models):
            yield alias, ("probes", "models", place)

    @model_validator(mode="after")
    def _have_fit_models(self) -> Self:
        for alias in self.probes.models:
            for key, needs in self.probes.needs.items():
                if lack := self.models[alias].lacks(needs):
                    raise WrongKey(
                        "probes", key, problem=f"models.{alias}: {lack} {_WAYS_OUT[key]}"
                    )
            # Else thinking that the model's limit cut off would pass for a spent budget.
            limit = self.models[alias].reply_limit
            if any((each.thinking_tokens or 0) > limit for each in self.probes.decodings):
                problem = f"thinking_tokens is over the max_tokens of models.{alias}, {limit}."
                raise WrongKey("probes", "decodings", problem=problem)
        return self
