"""Intervals and tests that take the trial, not the step, as the independent unit.

Every function takes one entry for each trial. All intervals are at 95%.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

Values = NDArray[np.float64]

FEW_TRIALS = 10
_AUROC_VARIANCE = 4 * 2
"""Each pair is counted from both its steps, which quarters the variance (Obuchowski 1997). Each
fold also trains the others' probes, which doubles the true one where there is nothing to find."""


class Estimate(NamedTuple):
    """With one trial there is a value and no interval; with none there is neither."""

    value: float | None = None
    low: float | None = None
    high: float | None = None
    p_value: float | None = None


class Counts(NamedTuple):
    """For each trial, k events among n cases."""

    k: Values
    n: Values

    @property
    def trials(self) -> int:
        return int(np.count_nonzero(self.n))

    @property
    def ratio(self) -> float:
        return float(self.k.sum() / self.n.sum())

    @property
    def residuals(self) -> Values:
        """What each trial adds to the ratio's error."""
        residuals: Values = (self.k - self.ratio * self.n) / self.n.sum()
        return residuals

    @property
    def variance(self) -> float:
        return float((self.residuals**2).sum() * self.trials / (self.trials - 1))


def rate(counts: Counts) -> Estimate:
    """Wilson's interval on the effective sample size, with t(trials − 1)."""
    if counts.trials < 2:
        return Estimate(counts.ratio if counts.trials else None)
    return Estimate(counts.ratio, *_wilson(counts, _critical(counts.trials)))


def effective_size(counts: Counts) -> float:
    """The number of independent cases that would give this variance, and at most n."""
    share = counts.ratio
    cases = float(counts.n.sum())
    if share in (0, 1):
        return counts.trials
    return min(share * (1 - share) / counts.variance, cases) if counts.variance else cases


def mean(totals: Counts, *, of_shares: bool = False) -> Estimate:
    """The mean of n values that add up to k in each trial, with a t interval.

    Trials that never vary say nothing of the spread. Shares then get the interval of the widest
    spread that they can have, which is a rate's.
    """
    if totals.trials < 2:
        return Estimate(totals.ratio if totals.trials else None)
    if totals.variance > 1e-18:
        return _around(totals.ratio, totals.variance, totals.trials)
    ones = np.ones(totals.trials)
    return rate(Counts(ones * totals.ratio, ones)) if of_shares else Estimate(totals.ratio)


def difference(first: Counts, second: Counts, tests: int = 1) -> Estimate:
    """The first rate minus the second, over the same trials in the same order.

    The two Wilson intervals are joined by the method of variance estimates recovery, with the
    correlation that the shared trials show. The p-value is the level at which that interval
    touches zero, so that the two never disagree. The interval holds for so many `tests` at once.
    """
    trials = min(first.trials, second.trials)
    if trials < 2:
        return Estimate(first.ratio - second.ratio if trials else None)
    gap = first.ratio - second.ratio
    correlation = _with_continuity(first, second)

    def reach(one: float, other: float) -> float:
        return math.sqrt(max(one**2 + other**2 - 2 * correlation * one * other, 0))

    def interval(critical: float) -> tuple[float, float]:
        (low_1, high_1), (low_2, high_2) = _wilson(first, critical), _wilson(second, critical)
        return (
            max(gap - reach(first.ratio - low_1, high_2 - second.ratio), -1),
            min(gap + reach(high_1 - first.ratio, second.ratio - low_2), 1),
        )

    def clear_of_zero(critical: float) -> float:
        low, high = interval(critical)
        return max(low, -high)

    furthest = 1000.0
    if gap and clear_of_zero(furthest) < 0:
        from scipy import optimize  # slow to import, and most runs have nothing to compare

        furthest = float(optimize.brentq(clear_of_zero, 0, furthest))
    p_value = 2 * float(special.stdtr(trials - 1, -furthest)) if gap else 1.0
    return Estimate(gap, *interval(_critical(trials, tests)), p_value)


def mean_difference(first: Counts, second: Counts, tests: int = 1) -> Estimate:
    """The first mean minus the second, over the same trials, with a t interval."""
    trials = min(first.trials, second.trials)
    if trials < 2:
        return Estimate(first.ratio - second.ratio if trials else None)
    gap = first.ratio - second.ratio
    shared = math.sqrt(first.variance * second.variance)
    variance = first.variance + second.variance - 2 * _correlation(first, second) * shared
    if not variance > 1e-18:
        return Estimate(gap)  # samples that never vary say nothing of the spread
    error = math.sqrt(variance)
    reach = _critical(trials, tests) * error
    p_value = special.stdtr(trials - 1, -abs(gap) / error)
    return Estimate(gap, gap - reach, gap + reach, 2 * float(p_value))


def auroc(wins: Counts, fewest: int) -> Estimate:
    """The AUROC of scores from cross-validation, with Wilson's interval on the effective size.

    Each step is held against those of the other class. A trial gives its steps' pairs that are in
    the right order, and all their pairs. `fewest` is the trials that hold the rarer class.
    """
    if wins.trials < 2:
        return Estimate(wins.ratio if wins.trials else None)
    area = wins.ratio
    variance = _AUROC_VARIANCE * wins.variance
    size = area * (1 - area) / variance if variance > 1e-18 else fewest
    return Estimate(area, *_wilson_at(area, size, _critical(wins.trials)))


def auroc_difference(first: Counts, second: Counts) -> Estimate:
    """The first AUROC minus the second, on the same pairs."""
    if first.trials < 2:
        return Estimate()
    gaps = Counts(first.k - second.k, first.n)
    if not gaps.variance > 1e-18:
        return Estimate(gaps.ratio)
    return _around(gaps.ratio, _AUROC_VARIANCE * gaps.variance, gaps.trials)


def kappa(tables: Values) -> Estimate:
    """Cohen's kappa from one confusion table a trial."""
    return jackknife(_kappas, tables)


def alpha(votes: Values, trial_of_unit: NDArray[np.intp]) -> Estimate:
    """Krippendorff's alpha for nominal labels. `votes` is [unit, label]: how many gave it."""
    paired = votes.sum(axis=1) > 1
    votes = votes[paired]
    trials, places = np.unique(trial_of_unit[paired], return_inverse=True)
    pairs = votes[:, :, None] * (votes[:, None, :] - np.eye(votes.shape[1]))
    coincidences = np.zeros((len(trials), *pairs.shape[1:]))
    np.add.at(coincidences, places, pairs / (votes.sum(axis=1) - 1)[:, None, None])
    return jackknife(_alphas, coincidences)


def chi_square(k: Values, n: Values) -> Estimate:
    """Pearson's test that the groups share one rate. It takes every case as independent."""
    share = k.sum() / n.sum()
    if share in (0, 1):
        return Estimate()
    statistic = float(((k - share * n) ** 2 / (n * share * (1 - share))).sum())
    return Estimate(statistic, p_value=float(special.chdtrc(len(k) - 1, statistic)))


def holm(p_values: Sequence[float]) -> list[float]:
    """The p-values of a family of tests, corrected for their number.

    >>> holm([0.01, 0.04, 0.03])
    [0.03, 0.06, 0.06]
    """
    corrected, highest = [1.0] * len(p_values), 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = max(highest, (len(p_values) - rank) * p_values[index])
        corrected[index] = min(highest, 1.0)
    return corrected


def _critical(trials: int, tests: int = 1) -> float:
    return float(special.stdtrit(trials - 1, 1 - 0.025 / tests))


def _around(value: float, variance: float, trials: int) -> Estimate:
    reach = _critical(trials) * math.sqrt(variance)
    return Estimate(value, value - reach, value + reach)


def _wilson(counts: Counts, critical: float) -> tuple[float, float]:
    return _wilson_at(counts.ratio, effective_size(counts), critical)


def _wilson_at(share: float, size: float, critical: float) -> tuple[float, float]:
    weight = critical**2 / size
    centre = (share + weight / 2) / (1 + weight)
    reach = math.sqrt(weight * share * (1 - share) + weight**2 / 4) / (1 + weight)
    return 0.0 if share == 0 else centre - reach, 1.0 if share == 1 else centre + reach


def _with_continuity(first: Counts, second: Counts) -> float:
    """Newcombe's correction: two samples that happen to agree throughout may still differ."""
    correlation = _correlation(first, second)
    if correlation <= 0:
        return correlation
    spread = math.sqrt(math.prod(side.ratio * (1 - side.ratio) for side in (first, second)))
    size = min(effective_size(first), effective_size(second))
    return max(correlation - 1 / (2 * size * spread), 0)


def _correlation(first: Counts, second: Counts) -> float:
    spread = math.sqrt((first.residuals**2).sum() * (second.residuals**2).sum())
    correlation = float(first.residuals @ second.residuals) / spread if spread > 1e-18 else 0.0
    # Few trials agree by luck too often for that to narrow the interval.
    shared = np.count_nonzero(first.n * second.n)
    return correlation if shared >= FEW_TRIALS else min(correlation, 0.0)


def jackknife(agreement: Callable[[Values], Values], tables: Values, least: float = -1) -> Estimate:
    """An agreement of at most 1 on the sum of the trials' tables, with its interval."""
    whole = tables.sum(axis=0)
    value = float(agreement(whole[None])[0])
    if math.isnan(value):
        return Estimate()
    variance = float(agreement(whole - tables).var()) * (len(tables) - 1)
    if not variance > 1e-18:
        return Estimate(value)  # a sample that never varies says nothing of the spread
    _, low, high, _ = _around(value, variance, len(tables))
    assert low is not None
    assert high is not None
    return Estimate(value, max(low, least), min(high, 1))


def corrected_rate(by_trial: Values) -> Estimate:
    """A reader's rate plus its weighted mean error on a labelled sample.

    Each trial gives its hits, its cases, and of its labelled cases the sums of the weighted errors,
    of the weights and of their squares.
    """

    def corrected(totals: Values) -> Values:
        hits, cases, errors, weights, _ = totals.T
        with np.errstate(invalid="ignore", divide="ignore"):
            rates: Values = hits / cases + errors / weights
        return rates

    whole = by_trial.sum(axis=0)
    value = float(corrected(whole))
    variance = float(corrected(whole - by_trial).var()) * (len(by_trial) - 1)
    if math.isnan(variance):  # all the labels are of one trial
        return Estimate(float(np.clip(value, 0, 1)))
    # A sample without an error does not show that there is none. So, as Agresti and Coull do,
    # allow for one more error in each direction.
    labels = whole[3] ** 2 / whole[4]
    reach = _critical(len(by_trial)) * math.sqrt(variance + 2 / (labels + 2) ** 2)
    return Estimate(*np.clip([value, value - reach, value + reach], 0, 1).tolist())


def _alphas(tables: Values) -> Values:
    with np.errstate(invalid="ignore", divide="ignore"):
        totals = tables.sum(axis=1)
        cases = totals.sum(axis=1)
        # Summed over unlike labels alone, so that one label throughout gives exactly 0 / 0.
        unlike = 1 - np.eye(tables.shape[1])
        seen = (tables * unlike).sum(axis=(1, 2))
        by_chance = ((totals @ unlike) * totals).sum(axis=1) / (cases - 1)
        alphas: Values = 1 - seen / by_chance
    return alphas


def _kappas(tables: Values) -> Values:
    with np.errstate(invalid="ignore", divide="ignore"):
        cases = tables.sum(axis=(1, 2))
        by_chance = (tables.sum(axis=1) * tables.sum(axis=2)).sum(axis=1)
        agreed = tables.trace(axis1=1, axis2=2) * cases
        kappas: Values = (agreed - by_chance) / (cases**2 - by_chance)
    return kappas
