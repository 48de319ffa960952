import itertools
import math
import random
import statistics
from collections import Counter

import numpy as np
import pytest

from gate.insight.models.distributions import Distribution
from gate.insight.models.sources import Window, freshness_of, is_predicted
from gate.insight.models.targets import Forecast
from gate.quality.settings import Target

A, B = {0.8: 0.2, 0.9: 0.3, 1.0: 0.5}, {0.9: 0.4, 1.0: 0.6}
COMBINE = {"product": math.prod, "min": min, "max": max, "mean": statistics.fmean, "sum": sum}


def outlook(sources, **settings):
    models = {
        name: each if isinstance(each, Distribution) else Distribution.of(each)
        for name, each in sources.items()
    }
    return Forecast(Target(name="t", sources=tuple(sources), **settings), models).outlook()


def test_the_join_of_two_sources():
    found = outlook({"A": A, "B": B}, at_least=0.9)
    assert found.certainty == pytest.approx(0.68)
    assert sorted(tuple(each.values()) for each in found.configurations) == [(0.9, 1), (1, 0.9)]
    assert dict(found.distribution.pairs()) == pytest.approx(
        {0.72: 0.08, 0.8: 0.12, 0.81: 0.12, 0.9: 0.38, 1.0: 0.30}
    )
    assert list(found.gains.items()) == [("A", pytest.approx(0.32)), ("B", pytest.approx(0.12))]
    assert not found.is_met


@pytest.mark.parametrize(
    ("on", "value"), [("mean", 0.8928), ("mode", 0.9), ("minimum", 0.72), ("maximum", 1)]
)
def test_a_requirement_on_a_statistic(on, value):
    met = outlook({"A": A, "B": B}, at_least=value, on=on)
    assert met.is_met
    assert met.statistics[on] == pytest.approx(value)
    assert not outlook({"A": A, "B": {0.5: 1}}, at_least=value, on=on).is_met


def test_freshness_by_the_poisson_model():
    slow, quick = Distribution.poisson_freshness(0.5), Distribution.poisson_freshness(2)
    assert slow.mean == pytest.approx(1.541494, abs=1e-6)
    both = outlook({"s": slow, "q": quick}, quality="freshness", at_most=3, delays={"q": 2})
    assert both.certainty == pytest.approx(0.848828, abs=1e-6)
    assert both.configurations == [{"s": 3, "q": 1}]


def brute_force(sources, combine):
    chances = Counter()
    for choice in itertools.product(*(each.items() for each in sources.values())):
        values, odds = zip(*choice, strict=True)
        chances[round(combine(values), 10)] += math.prod(odds)
    return chances


@pytest.mark.parametrize("seed", range(80))
def test_a_target_agrees_with_brute_force(seed):
    dice, is_accuracy = random.Random(seed), seed % 2
    how = dice.choice(["min", "max", "mean", "product" if is_accuracy else "sum"])
    scale, sign = ([n / 20 for n in range(12, 21)], 1) if is_accuracy else (range(9), -1)
    sources = {}
    for name in "abcde"[: dice.randint(1, 5)]:
        weights = {value: dice.random() for value in dice.sample(scale, dice.randint(1, 4))}
        sources[name] = {value: n / sum(weights.values()) for value, n in weights.items()}
    whole = brute_force(sources, COMBINE[how])
    bound = dice.choice(sorted(whole))

    def accepts(value):
        return sign * (value - bound) > -1e-9

    def certainty(models):
        return sum(
            odds for value, odds in brute_force(models, COMBINE[how]).items() if accepts(value)
        )

    wanted = {"at_least": bound} if is_accuracy else {"quality": "freshness", "at_most": bound}
    found = outlook(sources, combine=how, **wanted)
    assert found.certainty == pytest.approx(certainty(sources))
    assert {round(v, 10): odds for v, odds in found.distribution.pairs()} == pytest.approx(whole)
    assert found.gains == pytest.approx(
        {n: certainty(sources | {n: {is_accuracy: 1}}) - certainty(sources) for n in sources}
    )
    assert not found.has_more_configurations
    for values in itertools.product(*sources.values()):
        own = dict(zip(sources, values, strict=True))
        is_covered = any(
            all(sign * (own[name] - least) > -1e-9 for name, least in each.items())
            for each in found.configurations
        )
        assert is_covered == accepts(COMBINE[how](values))


@pytest.mark.parametrize("how", ["product", "mean", "min"])
def test_twenty_sources_agree_with_sampling(how):
    dice = np.random.default_rng(1)
    windows = {f"s{n}": 1 - dice.binomial(1000, 0.002 * (n + 1), 100) / 1000 for n in range(20)}
    drawn = np.array([dice.choice(each, 200_000) for each in windows.values()])
    sampled = {"product": np.prod, "mean": np.mean, "min": np.min}[how](drawn, axis=0)
    bound = float(np.median(sampled))
    models = {name: Distribution.observed(each.tolist()) for name, each in windows.items()}
    found = outlook(models, combine=how, at_least=bound)
    assert found.certainty == pytest.approx((sampled >= bound - 1e-9).mean(), abs=0.01)


def windows_at(dice, share, count):
    return [Window(1000, int(defects)) for defects in dice.binomial(1000, share, count)]


@pytest.mark.parametrize("share", [0.001, 0.02, 0.3])
def test_a_steady_source_raises_at_most_one_alarm_in_a_thousand_windows(share):
    series = windows_at(np.random.default_rng(2), share, 10_000)
    alarms = sum(not is_predicted(w, series[max(0, n - 100) : n]) for n, w in enumerate(series))
    assert alarms <= 10


def test_a_rise_from_two_to_ten_percent_is_caught_at_once():
    dice = np.random.default_rng(3)
    for known in (5, 20, 100) * 100:
        (risen,) = windows_at(dice, 0.1, 1)
        assert not is_predicted(risen, windows_at(dice, 0.02, known))


def test_a_level_that_a_source_keeps_returning_to_is_predicted():
    dice = np.random.default_rng(4)
    days = [
        each for _ in range(5) for each in windows_at(dice, 0.02, 17) + windows_at(dice, 0.1, 3)
    ]
    assert is_predicted(Window(1000, 100), days)
    assert not is_predicted(Window(1000, 300), days)


def test_a_silence_is_unpredicted_only_if_the_source_never_keeps_one():
    steady, hourly = [(n, 50) for n in range(600)], [(n * 60, 3000) for n in range(10)]
    assert freshness_of(steady, 601).is_predicted
    assert not freshness_of(steady, 610).is_predicted
    assert freshness_of(hourly, 610).is_predicted
    assert freshness_of(hourly, 600).observed.mean == pytest.approx(29.5)
