import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats
from statsmodels.stats.inter_rater import cohens_kappa
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import proportion_confint

from sayso.fidelity import statistics
from sayso.fidelity.statistics import Counts, Estimate


def counts(k, n):
    return Counts(np.array(k, float), np.array(n, float))


def clustered(rng, shares):
    n = rng.integers(1, 15, len(shares))
    return counts(rng.binomial(n, shares), n)


def wilson(share, size, trials):
    """statsmodels' interval, at the normal level that matches t(trials − 1)."""
    alpha = 2 * stats.norm.sf(stats.t.ppf(0.975, trials - 1))
    return proportion_confint(share * size, size, alpha, method="wilson")


def test_a_rate_is_wilsons_on_the_size_that_cluster_robust_errors_give():
    sample = counts([0, 9, 1, 10, 2, 7], [10, 10, 5, 12, 9, 7])
    cases = np.concatenate([np.arange(n) < k for k, n in zip(*sample, strict=True)]).astype(float)
    groups = np.repeat(np.arange(6), sample.n.astype(int))
    fit = sm.OLS(cases, np.ones(len(cases))).fit(cov_type="cluster", cov_kwds={"groups": groups})
    size = cases.var() / fit.bse[0] ** 2
    assert statistics.rate(sample)[:3] == pytest.approx((29 / 53, *wilson(29 / 53, size, 6)))
    reach = stats.t.ppf(0.975, 5) * fit.bse[0]
    assert statistics.mean(sample)[1:3] == pytest.approx((29 / 53 - reach, 29 / 53 + reach))


@pytest.mark.parametrize("share", [0, 1])
def test_at_none_or_all_the_size_is_the_number_of_trials(share):
    estimate = statistics.rate(counts([20 * share] * 12, [20] * 12))
    assert estimate[1:3] == pytest.approx(wilson(share, 12, 12))


def test_no_case_gives_no_rate_and_one_trial_no_interval():
    assert statistics.rate(counts([0, 0], [0, 0])) == Estimate()
    assert statistics.rate(counts([1, 0], [4, 0])) == Estimate(0.25)


@pytest.mark.parametrize("trials", [12, 50])
def test_intervals_cover_the_truth_when_faults_cluster(trials):
    rng = np.random.default_rng(0)
    estimates = [statistics.rate(clustered(rng, rng.beta(0.6, 1.4, trials))) for _ in range(2000)]
    assert 0.93 < np.mean([each.low <= 0.3 <= each.high for each in estimates]) < 0.98


@pytest.mark.parametrize(("trials", "gap"), [(5, 0), (12, 0), (50, 0), (50, 0.1)])
def test_paired_differences_cover_the_truth_and_agree_with_their_test(trials, gap):
    rng, covered = np.random.default_rng(1), []
    for _ in range(1000):
        shared = rng.beta(1, 1, trials) * 0.9
        found = statistics.difference(clustered(rng, shared + gap), clustered(rng, shared))
        covered.append(found.low <= gap <= found.high)
        assert (found.p_value < 0.05) == (not found.low <= 0 <= found.high)
    assert np.mean(covered) > 0.93
    assert trials < 50 or np.mean(covered) < 0.975


def test_pairing_narrows_a_difference():
    rng = np.random.default_rng(2)
    shared = rng.beta(0.5, 0.5, 60)
    first, second = clustered(rng, shared), clustered(rng, shared)
    paired = statistics.difference(first, second)
    shuffled = statistics.difference(first, Counts(second.k[::-1], second.n[::-1]))
    assert paired.high - paired.low < 0.7 * (shuffled.high - shuffled.low)


def test_kappa_equals_statsmodels():
    rng = np.random.default_rng(3)
    cells = np.array([[6, 1, 1], [2, 4, 0], [1, 1, 4]]) / 20
    tables = rng.multinomial(1, cells.ravel(), 2000).reshape(-1, 3, 3).astype(float)
    theirs, ours = cohens_kappa(tables.sum(axis=0)), statistics.kappa(tables)
    assert ours.value == pytest.approx(theirs.kappa)
    assert (ours.low, ours.high) == pytest.approx((theirs.kappa_low, theirs.kappa_upp), abs=1e-3)


def test_a_constant_agent_has_no_kappa():
    assert statistics.kappa(np.array([[[5.0, 0], [0, 0]]] * 3)) == Estimate()


def test_chi_square_equals_scipy():
    theirs = stats.chi2_contingency([[30, 20], [22, 38], [40, 35]], correction=False)
    ours = statistics.chi_square(*counts([30, 22, 40], [50, 60, 75]))
    assert (ours.value, ours.p_value) == pytest.approx((theirs.statistic, theirs.pvalue))


def test_holm_equals_statsmodels():
    p_values = [0.2, 0.001, 0.03, 0.03, 0.6, 0.012]
    assert statistics.holm(p_values) == pytest.approx(multipletests(p_values, method="holm")[1])
