import random

import pytest

from reviewbot.golden.noise import is_within_noise

STEPS = 40


def run(seed, sigma=0.005, shift=0.0, at=range(STEPS)):
    noise = random.Random(seed)
    return [2 + noise.gauss(0, sigma) + shift * (step in at) for step in range(STEPS)]


@pytest.mark.parametrize("sigma", [0, 0.005])
@pytest.mark.parametrize("shifted", [range(STEPS), range(30, STEPS)])
@pytest.mark.parametrize(
    "spikes",
    [
        [[0], [], [], [], []],
        [[0], []],
        [[0], [12], [24], [31], [39]],
        [range(STEPS), [], [], [], []],  # one run diverged
    ],
)
def test_a_spike_excuses_no_shift(sigma, shifted, spikes):
    runs = [run(seed, sigma, 0.9, at) for seed, at in enumerate(spikes)]
    assert not is_within_noise(runs, run(9, sigma, 0.08, shifted))


@pytest.mark.parametrize("side", [1, -1])
def test_a_curve_beside_the_runs_is_no_noise_however_near(side):
    runs = [[1.0] * 30 + [2 + side * apart] * 10 for apart in (0, 0.01, 0.02)]
    assert not is_within_noise(runs, [1.0] * 30 + [2 + side * 0.021] * 10)
    assert is_within_noise(runs, [1.0] * 30 + [2 + side * 0.019] * 10)


def test_another_run_of_the_same_is_mostly_noise():
    trials = [[run(6 * trial + each) for each in range(6)] for trial in range(50)]
    assert sum(is_within_noise(runs, curve) for curve, *runs in trials) >= 40
