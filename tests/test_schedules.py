import math
import re

import keras
import numpy as np
import pytest
import tensorflow as tf

from building import rates, settings
from lrsweep.config.overrides import key_of
from lrsweep.errors import InputError
from lrsweep.launch.compose import parse
from lrsweep.schedules import durations, families
from lrsweep.schedules.thinning import thin
from running import ROOT

KERAS = keras.optimizers.schedules
V1 = tf.compat.v1.train


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("family", ["exponential", "natural_exp", "inverse_time", "polynomial"])
def test_classic_families_agree_with_tensorflow_1(family, seed):
    random = np.random.default_rng(seed)
    lr, rate = 10 ** random.uniform(-4, 0), random.uniform(0.3, 0.99)
    period, flag = int(random.integers(3, 40)), bool(seed % 2)
    steps = tf.range(50)
    if family == "polynomial":
        end = lr * random.uniform(0, 0.5)
        ours = {"decay__over": period, "decay__end_lr": end, "decay__cycle": flag}
        theirs = [V1.polynomial_decay(lr, k, period, end, rate, flag)() for k in steps]
    else:
        ours = {"decay__every": period, "decay__staircase": flag}
        theirs = getattr(V1, f"{family}_decay")(lr, steps, period, rate, flag)()
    np.testing.assert_allclose(rates(decay=family, lr=lr, decay__rate=rate, **ours), theirs, 1e-5)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ({"decay": "exponential"}, KERAS.ExponentialDecay(0.1, 10, 0.7)),
        ({"decay": "inverse_time"}, KERAS.InverseTimeDecay(0.1, 10, 0.7)),
        ({"decay": "polynomial", "decay__power": 2.0}, KERAS.PolynomialDecay(0.1, 50, 0, 2)),
        ({"decay": "linear", "decay__over": "3ep"}, KERAS.PolynomialDecay(0.1, 30, 0)),
        ({"decay": "cosine"}, KERAS.CosineDecay(0.1, 50)),
        (
            {"decay": "cosine", "decay__over": 20, "decay__end_lr": "10%"},
            KERAS.CosineDecay(0.1, 20, 0.1),
        ),
        ({"decay": "cosine_restarts"}, KERAS.CosineDecayRestarts(0.1, 10)),
        (
            {
                "decay": "cosine_restarts",
                "decay__t_mul": 1,
                "decay__m_mul": 0.5,
                "decay__end_lr": 0.01,
            },
            KERAS.CosineDecayRestarts(0.1, 10, 1, 0.5, 0.1),
        ),
        # Keras changes the rate after a boundary, not at it.
        ({"decay": "piecewise"}, KERAS.PiecewiseConstantDecay([24, 37], [0.1, 0.07, 0.049])),
    ],
)
def test_families_agree_with_keras(ours, theirs):
    np.testing.assert_allclose(rates(**ours), [theirs(k) for k in range(50)], 1e-5, 1e-7)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ({"decay": "constant"}, {0: 1, 49: 1}),
        ({"decay": "constant", "warmup": 4}, {0: 0.25, 2: 0.75, 3: 1, 4: 1}),
        ({"decay": "linear", "warmup": "20%"}, {0: 0.1, 9: 1, 10: 1, 30: 0.5, 49: 0.025}),
        ({"warmup": 5, "decay__staircase": True}, {4: 1, 14: 1, 15: 0.7}),
        (
            {"decay": "polynomial", "decay__rate": 0.5, "decay__staircase": True},
            {0: 1, 9: 1, 10: math.sqrt(0.8), 49: math.sqrt(0.2)},
        ),
        ({"decay": "inverse_sqrt", "warmup": 4}, {0: 0.25, 3: 1, 15: 0.5, 35: 1 / 3}),
        ({"decay": "inverse_sqrt"}, {0: 1, 3: 0.5}),
        ({"decay": "linear", "warmup": 4, "decay__min_lr": "50%"}, {0: 0.25, 4: 1, 49: 0.5}),
        ({"decay": "linear", "warmup": 10, "decay__clock": "start"}, {9: 1, 10: 0.8, 49: 0.02}),
        ({"decay": "constant", "warmup": 4, "warmup_from": "20%"}, {0: 0.2, 3: 0.8, 4: 1}),
        ({"decay": "wsd"}, {0: 1, 40: 1, 41: 0.9, 49: 0.1}),
        ({"decay": "wsd", "decay__shape": "sqrt", "decay__cooldown": 16}, {34: 1, 38: 0.5}),
        (
            {"decay": "wsd", "decay__shape": "cosine", "decay__over": 30, "decay__end_lr": 0.2},
            {20: 1, 25: 0.6, 30: 0.2, 49: 0.2},
        ),
        (
            {"decay": "one_cycle", "decay__peak_at": 10, "decay__over": 30},
            {0: 0.04, 5: 0.52, 10: 1, 20: 0.500002, 30: 4e-6, 49: 4e-6},
        ),
        ({"decay": "cyclic", "decay__end_lr": "10%"}, {0: 0.1, 5: 0.55, 10: 1, 20: 0.1, 30: 1}),
        ({"decay": "piecewise", "warmup": 5}, {24: 1, 25: 0.7, 37: 0.7, 38: 0.49}),
        (
            {
                "decay": "piecewise",
                "decay__boundaries": ["1ep"],
                "decay__values": [4, 3],
                "warmup": 2,
            },
            {0: 2, 1: 4, 9: 4, 10: 3, 49: 3},
        ),
        (
            {"decay": "cosine_restarts", "decay__every": 1, "decay__t_mul": 3},
            {1: 1, 4: 1, 13: 1, 40: 1},
        ),
    ],
)
def test_hand_computed_values(values, expected):
    ours = rates(lr=1.0, **values)
    assert ours.dtype == np.float32
    np.testing.assert_allclose(ours[list(expected)], list(expected.values()), 1e-6)


@pytest.mark.parametrize(
    ("duration", "steps"),
    [(7, 7), ("2ep", 10), ("0.5ep", 3), ("0.1ep", 1), ("10%", 2), ("9.9%", 1)],
)
def test_durations_round_half_up(duration, steps):
    assert durations.steps(durations.canonical("key", duration), 5, 3) == steps


def test_equal_durations_are_one_setting():
    assert settings(warmup="10.0%", decay__every=5.0) == settings(warmup="10%", decay__every=5)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"decay": "wsd", "decay__cooldown": "120%"}, "decay.cooldown=120%"),
        ({"decay": "one_cycle", "decay__peak_at": "100%"}, "decay.peak_at=100%"),
        ({"decay": "piecewise", "decay__boundaries": [9, 3]}, "rising order"),
        ({"decay": "piecewise", "decay__values": [0.1]}, "one more value"),
        ({"decay__min_lr": 0.2}, "decay.min_lr=0.2: that is above lr=0.1"),
        ({"warmup": 2, "warmup_from": "200%"}, "warmup_from=200%"),
        ({"decay": "plateau", "decay__rate": 1.0}, "factor is below 1"),
        ({"decay__rate": 1e9, "decay__every": 1}, "the rate inf at step 5"),
    ],
)
def test_impossible_schedules_are_refused(values, message):
    with pytest.raises(InputError, match=message):
        rates(**values)


@pytest.mark.parametrize(
    "family", sorted(families.FAMILIES.keys() - {"custom", "compiled", "plateau"})
)
def test_a_staircase_holds_each_period_s_first_rate(family):
    smooth = rates(decay=family, warmup=3)
    stairs = rates(decay=family, warmup=3, decay__staircase=True)
    np.testing.assert_array_equal(stairs[3:], np.repeat(smooth[3::10], 10)[:47])


def test_a_period_that_is_no_whole_number_of_steps_does_not_drift():
    ours = rates(
        13, epochs=300, lr=1.0, decay__every="2.4ep", decay__staircase=True, decay__rate=0.97
    )
    np.testing.assert_allclose(ours, 0.97 ** (np.arange(3900) * 10 // 312), 1e-6)


def cosine(done):
    return (1 + np.cos(np.pi * done)) / 2


# Of the step k, in a run of T steps with S to an epoch.
PUBLISHED = {
    "Transformer": lambda k, T, S: 512**-0.5 * np.minimum((k + 1) ** -0.5, (k + 1) * 4000**-1.5),
    "BERT": lambda k, T, S: 5e-5 * np.where(k < T // 10, k / (T // 10), 1 - k / T),
    "ResNet": lambda k, T, S: np.where(
        k < 5 * S,
        0.1 + (3.2 - 0.1) * k / (5 * S),
        3.2 * 0.1 ** sum(k >= epoch * S for epoch in (30, 60, 80)),
    ),
    "EfficientNet": lambda k, T, S: (
        0.256 * np.where(k < 5 * S, k / (5 * S), 0.97 ** (10 * k // (24 * S)))
    ),
    "timm": lambda k, T, S: np.where(
        k < 5 * S, 1e-6 + k * (1e-3 - 1e-6) / (5 * S), 1e-5 + (1e-3 - 1e-5) * cosine(k / T)
    ),
    "nanoGPT": lambda k, T, S: np.where(
        k < 2000, 6e-4 * (k + 1) / 2001, 6e-5 + (6e-4 - 6e-5) * cosine((k - 2000) / (T - 2000))
    ),
}


@pytest.mark.parametrize("recipe", PUBLISHED)
def test_the_recipes_in_the_docs_give_their_published_formulas(recipe):
    docs = (ROOT / "docs/schedules.md").read_text()
    overrides = re.search(rf"^\| {recipe}.*?`(.*?)`", docs, re.MULTILINE)[1].split()
    values = {key_of(text).replace(".", "__"): parse(text).value() for text in overrides}
    ours = rates(313, epochs=90, **values)
    np.testing.assert_allclose(ours, PUBLISHED[recipe](np.arange(90 * 313), 90 * 313, 313), 1e-5)


@pytest.mark.parametrize(
    ("typed", "hint"),
    [
        ("decay.alpha", "decay.end_lr, as a share"),
        ("eta_min", "decay.end_lr"),
        ("decay.gamma", "decay.rate"),
        ("decay.T_max", "decay.over"),
        ("decay.decay_steps", "decay.over (cosine, linear, polynomial) or decay.every"),
        ("warmup_steps", "warmup."),
    ],
)
def test_another_library_s_name_gets_ours_as_its_hint(command, typed, hint):
    assert f"Here that is {hint}" in command("run", f"{typed}=1", status=2)


def test_every_family_has_a_config_and_a_formula_in_the_docs():
    assert {file.stem for file in (ROOT / "conf/decay").iterdir()} == families.FAMILIES.keys()
    docs = (ROOT / "docs/schedules.md").read_text()
    assert [name for name in families.FAMILIES if f"| `{name}` |" not in docs] == []


def test_thinning_keeps_both_sides_of_every_stair():
    long = rates(10_000, epochs=100, warmup=333, decay__staircase=True, decay__rate=0.9)
    kept = thin(long, len(long), 1000)
    edges = 333 + 10_000 * np.arange(1, 100)
    assert {0, 999_999, *edges, *(edges - 1)} <= set(kept)
    assert len(kept) <= 3000
    for steps in (1, 10_333, 10_334, 500_000):  # what was drawn of the first steps stays
        early = thin(long[:steps], len(long), 1000)
        assert list(early) == list(kept[: len(early)])
        assert early[-1] > steps - 1003
