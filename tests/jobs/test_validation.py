import numpy as np
import pytest

from leastloss import InputError, progress
from leastloss.jobs.validation import assign_folds, at_most, cross_validate, generator, within_noise


def test_folds_are_even_and_depend_only_on_the_seed():
    folds = assign_folds(103, generator(0))
    assert sorted(np.bincount(folds)) == [20, 20, 21, 21, 21]
    assert (folds == assign_folds(103, generator(0))).all()
    assert (folds != assign_folds(103, generator(1))).any()


def test_a_group_stays_in_one_fold():
    groups = generator(0).choice([3, 10, 11, 40, 41, 42, 99], 200)
    folds = assign_folds(200, generator(0), groups)
    assert len(set(zip(groups, folds, strict=True))) == 7
    assert set(folds) == set(range(5))


def test_a_rare_stratum_reaches_every_fold():
    strata = (np.arange(100) < 5).astype(int)
    assert set(assign_folds(100, generator(0), strata=strata)[:5]) == set(range(5))


def test_a_sample_is_in_order_and_without_repeats():
    assert at_most(10, 4, generator(0)).tolist() == [0, 1, 2, 3]
    sample = at_most(50, 60, generator(0))
    assert len(sample) == 50
    assert (np.diff(sample) > 0).all()


@pytest.mark.parametrize("seed", [-1, 0.5, None])
def test_a_bad_seed_is_refused(seed):
    with pytest.raises(InputError, match="--seed"):
        generator(seed)


def test_nested_validation_equals_the_plain_double_loop():
    rng = generator(0)
    y, folds, shrinks = rng.normal(0.2, 1, 60), assign_folds(60, rng), np.linspace(0, 1, 9)

    def fit_and_predict(train, test):
        assert not (train & test).any()
        return np.outer(shrinks * y[train].mean(), np.ones(test.sum()))

    def choose(predictions, rows):
        return int(((y[rows] - predictions) ** 2).sum(axis=1).argmin())

    found = cross_validate(folds, fit_and_predict, choose)
    for outer in range(5):
        errors = np.zeros(len(shrinks))
        for inner in set(range(5)) - {outer}:
            guesses = fit_and_predict(~np.isin(folds, [outer, inner]), folds == inner)
            errors += ((y[folds == inner] - guesses) ** 2).sum(axis=1)
        expected = shrinks[errors.argmin()] * y[folds != outer].mean()
        assert found.honest[folds == outer] == pytest.approx(expected)


def test_choosing_among_random_guesses_does_not_flatter_the_estimate():
    honest, flattered = [], []
    for seed in range(30):
        rng = generator(seed)
        guesses = rng.normal(size=(200, 50))  # of a target that is 0, so each has an error of 1
        found = cross_validate(
            assign_folds(50, rng),
            lambda _, test, guesses=guesses: guesses[:, test],
            lambda predictions, _: int((predictions**2).sum(axis=1).argmin()),
        )
        honest.append(np.mean(found.honest**2))
        flattered.append(np.mean(found.predictions[found.chosen] ** 2))
    assert np.mean(honest) == pytest.approx(1, abs=0.1)
    assert np.mean(flattered) < 0.6


def test_progress_is_that_of_the_validation_and_not_of_its_fits():
    def fit_and_predict(train, test):
        progress.report("Fitting")
        return np.zeros((1, test.sum()))

    heard = []
    with progress.listening(lambda *report: heard.append(report)):
        cross_validate(np.arange(10) % 5, fit_and_predict, None)
    assert sorted(heard) == [("Validating", done, 5) for done in range(5)]


@pytest.mark.parametrize("unit", [1e-200, 1, 1e200])
def test_only_a_steady_or_a_huge_difference_is_beyond_noise(unit):
    best = generator(0).exponential(size=200)
    noisy, steady, trifling = 1.05 * best[::-1], 1.05 * best, 1.001 * best
    wild = np.append(best[:-1], 1e6)
    verdicts = within_noise(unit * np.array([best, noisy, steady, trifling, wild]))
    assert verdicts.tolist() == [True, True, False, True, False]
