"""What a config would ask of its models, found by playing it with stand-ins."""

from collections.abc import Iterator, Sequence

from sayso.agents.models.base import estimated_tokens
from sayso.agents.models.served.keys import read_key
from sayso.agents.models.settings import ModelSettings
from sayso.api.preparing import Prepared
from sayso.core.errors import BadInput, RunFailed
from sayso.fidelity.columns import prompt_text
from sayso.fidelity.records import Step
from sayso.runner.rehearsal import rehearse

SAMPLED_TRIALS = 25


def dry_run(prepared: Prepared) -> Iterator[str]:
    """The lines to print. No model is loaded or called, and nothing is written."""
    plan, seed = prepared.plan, prepared.experiment.config.seed
    sampled = min(plan.trials, SAMPLED_TRIALS)
    try:
        plays = {
            manner: rehearse(
                plan.play, range(sampled), dict.fromkeys(prepared.models, answer), seed
            )
            for manner, answer in plan.stand_ins.items()
        }
    except RunFailed as error:
        error.add_note("In a dry run, a model's replies are stand-ins.")
        raise
    yield from _first_prompts(next(iter(plays.values())))
    yield from prepared.notices()
    episodes = plan.trials * plan.episodes_per_trial
    yield f"The whole run has {plan.trials:,} trials and {episodes:,} episodes."
    for alias, settings in prepared.models.items():
        yield f"\n{alias} ({settings.provider}:{settings.name}), estimated from {sampled} trials:"
        for manner, steps in plays.items():
            yield f"  if it {manner}: {_estimate(alias, settings, steps, plan.trials / sampled)}"
        if settings.row.is_served:
            try:
                read_key(settings)
            except BadInput as error:
                yield f"  Before a real run: {error}"
    yield "\nNothing was called or stored."


def _first_prompts(steps: Sequence[Step]) -> Iterator[str]:
    """One for each player. An episode's first call is real, since no stand-in has spoken yet."""
    opening = {(s.trial, s.episode): s for s in reversed(steps) if s.calls}
    shown = set()
    for step in reversed(opening.values()):
        if (player := (step.conditions.get("arm"), step.conditions.get("player"))) not in shown:
            shown.add(player)
            name = ": ".join(str(part) for part in player if part)
            yield f"--- {name}, step {step.id} ---\n{prompt_text(step.calls[0])}\n"


def _rough(number: float) -> str:
    return f"{float(f'{number:.2g}'):,.0f}"


def _estimate(alias: str, settings: ModelSettings, steps: Sequence[Step], scale: float) -> str:
    calls = [call for step in steps for call in step.calls if call.model == alias]
    count = len(calls) * scale
    prompts = scale * estimated_tokens(*(m.content for call in calls for m in call.messages))
    replies = count * settings.reply_limit
    estimate = (
        f"about {_rough(count)} calls, {_rough(prompts)} prompt tokens, "
        f"and at most {_rough(replies)} reply tokens"
    )
    if (least := settings.cost(prompts, 0)) is None:
        return estimate
    return f"{estimate}; cost {least:,.2f} to {settings.cost(prompts, replies):,.2f}"
