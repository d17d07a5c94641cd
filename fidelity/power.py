"""How many trials it takes to detect a difference between two rates."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from scipy import special

from sayso.fidelity.report import Finding
from sayso.fidelity.statistics import Counts, effective_size

POWER, LEVEL = 0.8, 0.05


@dataclass(frozen=True)
class Need:
    finding: Finding
    steps_a_trial: float
    worth_a_trial: float
    """The number of independent steps that would tell as much as one trial does."""
    trials: int
    """For each of the two conditions."""


def needs(findings: Sequence[Finding], pilot_trials: int, detect: float) -> Iterator[Need]:
    """One for each headline rate that the pilot measured in two trials or more."""
    for finding in findings:
        rate = finding.metric
        if rate.k is None or rate.trials < 2 or finding.minor or not rate.behind:
            continue
        by_trial = rate.by_trial()
        counts = Counts(by_trial["k"].to_numpy(), by_trial["n"].to_numpy())
        # Some trials have no step that counts, and they are paid for too.
        played = math.ceil(trials_to_detect(counts, detect) * pilot_trials / counts.trials)
        yield Need(finding, rate.n / pilot_trials, effective_size(counts) / pilot_trials, played)


def trials_to_detect(pilot: Counts, detect: float) -> int:
    """The trials for each of two independent conditions, one of which has the pilot's rate.

    The other's rate lies towards a half, where a difference is the harder to see.
    """
    first = pilot.ratio
    second = first + detect if first < 0.5 else first - detect
    middle = (first + second) / 2
    spread_if_equal = math.sqrt(2 * middle * (1 - middle))
    spread = math.sqrt(first * (1 - first) + second * (1 - second))
    worth = effective_size(pilot) / pilot.trials

    def needed(quantile: Callable[[float], Any]) -> float:
        reach = quantile(1 - LEVEL / 2) * spread_if_equal + quantile(POWER) * spread
        return float(reach / detect) ** 2 / worth

    # The test has a t distribution, whose quantiles depend on the number of trials.
    trials = max(math.ceil(needed(special.ndtri)), 2)
    while trials < needed(lambda share: special.stdtrit(trials - 1, share)):  # noqa: B023
        trials += 1
    return trials
