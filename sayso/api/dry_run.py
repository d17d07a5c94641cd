"""What a config would ask of its models, found by playing it with stand-ins."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice

from sayso.agents.models.base import Message, Reply, estimated_tokens
from sayso.agents.models.settings import ModelSettings
from sayso.api.preparing import Prepared
from sayso.core.errors import BadInput, RunFailed
from sayso.experiments.asking import FromJournal, asked_about
from sayso.experiments.base import Experiment
from sayso.fidelity.columns import prompt_text
from sayso.fidelity.judges import Judge
from sayso.fidelity.questions import NOT_JUDGED, Question, Respondent, Vote
from sayso.fidelity.records import Trial, steps_of
from sayso.runner.judging import SeatedJudge
from sayso.runner.stand_ins import play_with_stand_ins
from sayso.store.reader import StoredRun

SAMPLED_TRIALS = 30
_NOTHING_DONE = "\nNothing was called or stored."

_Call = tuple[Sequence[Message], int]
"""A call's messages, and the most tokens of its reply."""


def dry_run(prepared: Prepared) -> Iterator[str]:
    """The lines to print. No model is loaded or called, and nothing is written."""
    experiment, plan = prepared.experiment, prepared.plan
    sampled = min(plan.trials, SAMPLED_TRIALS)
    seed = experiment.config.seed
    try:
        plays = {
            manner: play_with_stand_ins(
                plan.play, range(sampled), dict.fromkeys(prepared.models, answer), seed
            )
            for manner, answer in plan.stand_ins.items()
        }
    except RunFailed as error:
        error.add_note("In a dry run, a model's replies are stand-ins.")
        raise
    yield from _first_prompts(experiment, next(iter(plays.values())))
    yield from prepared.notices()
    each = plan.episodes_per_trial
    episodes = f" and {plan.trials * each:,} episodes" if each else ""
    yield f"The whole run has {plan.trials:,} trials{episodes}."
    for alias in dict.fromkeys([*prepared.models, *_asked_models(experiment)]):
        calls = {
            f"if {manner}": _calls(experiment, alias, trials) for manner, trials in plays.items()
        }
        yield from _estimates(experiment, alias, calls, sampled, plan.trials)
    yield _NOTHING_DONE


def dry_scoring(experiment: Experiment, stored: StoredRun) -> Iterator[str]:
    """The same for a new scoring of a stored run. What the journal holds is not counted."""
    trials = [trial for _, trial in islice(stored.trials(), SAMPLED_TRIALS)]
    yield from _first_questions(experiment, trials)
    with stored.journal() as look_up:
        for alias in _asked_models(experiment):
            calls = {"at most": _questions(experiment, alias, trials, look_up)}
            yield from _estimates(experiment, alias, calls, len(trials), stored.finished)
    yield _NOTHING_DONE


def _asked_models(experiment: Experiment) -> list[str]:
    return list(dict.fromkeys(judge.model for judge in experiment.scorer.judges))


def _estimates(
    experiment: Experiment, alias: str, calls: Mapping[str, Iterable[_Call]], sampled: int, of: int
) -> Iterator[str]:
    """`calls` are those of the `sampled` trials, under each supposition."""
    settings = experiment.config.models[alias]
    yield f"\n{alias} ({settings.provider}:{settings.name}), estimated from {sampled} trials:"
    for supposing, each in calls.items():
        yield f"  {supposing}: {_estimate(settings, list(each), of / max(sampled, 1))}"
    try:
        settings.provider_info.read_key(settings)
    except BadInput as error:
        yield f"  Before a real run: {error}"


def _first_prompts(experiment: Experiment, trials: Sequence[Trial]) -> Iterator[str]:
    """Each player's earliest prompt, which holds least from stand-ins, and then a judge's."""
    steps = sorted((s for t in trials for s in steps_of(t) if s.calls), key=lambda s: s.step)
    shown = set()
    for step in steps:
        player = *map(step.conditions.get, experiment.prompted_by), step.truth.context.phase
        if player not in shown:
            shown.add(player)
            name = ": ".join(str(part) for part in player if part)
            prompt = prompt_text(step.calls[0].messages, step.calls[0].prefill)
            yield f"--- {name}, step {step.id} ---\n{prompt}\n"
    yield from _first_questions(experiment, trials)


def _first_questions(experiment: Experiment, trials: Sequence[Trial]) -> Iterator[str]:
    """Each kind of question once, as the first to be asked it gets it."""
    shown = set()
    for trial in trials:
        for question, respondents, *_ in asked_about(trial, experiment.scorer, _agreeing):
            if respondents and question.name not in shown:
                shown.add(question.name)
                first = respondents[0]
                prompt = f"{question.text}\n\n{question.ask}"
                if isinstance(first, Judge):
                    prompt = prompt_text(first.messages(question))
                yield f"--- {first.name}, on the {question.name} ---\n{prompt}\n"


def _agreeing(question: Question, respondents: Sequence[Respondent]) -> dict[str, Vote]:
    """Stands in for the answers. Each is the one that leads to the most further questions."""
    return {each.name: Vote(question.answers[-1]) for each in respondents}


def _calls(experiment: Experiment, alias: str, trials: Sequence[Trial]) -> Iterator[_Call]:
    limit = experiment.config.models[alias].reply_limit
    for trial in trials:
        for step in steps_of(trial):
            yield from ((call.messages, limit) for call in step.calls if call.model == alias)
    yield from _questions(experiment, alias, trials, lambda key: None)


def _questions(
    experiment: Experiment,
    alias: str,
    trials: Sequence[Trial],
    look_up: Callable[[str], Reply | None],
) -> Iterator[_Call]:
    journalled = FromJournal(experiment, look_up)

    def ask(question: Question, respondents: Sequence[Respondent]) -> dict[str, Vote]:
        votes = journalled(question, respondents).items()
        given = {name: vote for name, vote in votes if vote.reason != NOT_JUDGED}
        return _agreeing(question, respondents) | given

    for trial in trials if alias in _asked_models(experiment) else ():
        for question, respondents, *_ in asked_about(trial, experiment.scorer, ask):
            for seated in (journalled.seats[each] for each in respondents):
                if isinstance(seated, SeatedJudge) and seated.judge.model == alias:
                    key, request = seated.call(question)
                    if look_up(key) is None:
                        yield request.messages, request.max_tokens


def _rough(number: float) -> str:
    return f"{float(f'{number:.2g}'):,.0f}"


def _estimate(settings: ModelSettings, calls: Sequence[_Call], scale: float) -> str:
    prompts = scale * estimated_tokens(*(m.content for messages, _ in calls for m in messages))
    replies = scale * sum(limit for _, limit in calls)
    estimate = (
        f"about {_rough(len(calls) * scale)} calls, {_rough(prompts)} prompt tokens, "
        f"and at most {_rough(replies)} reply tokens"
    )
    if (least := settings.cost(prompts, 0)) is None:
        return estimate
    return f"{estimate}; cost {least:,.2f} to {settings.cost(prompts, replies):,.2f}"
