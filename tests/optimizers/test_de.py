import numpy as np
import pytest

from driftopt.optimizers.de import _three_others, evolve


@pytest.mark.parametrize("pull", [0.0, 0.3])
def test_finds_a_constrained_minimum_inside_the_cube(pull):
    def score(U):
        return ((U - [0.2, 0.5, 2]) ** 2).sum(axis=1), np.maximum(0.4 - U[:, 0], 0)

    rng = np.random.default_rng(0)
    population = evolve(score, rng.random((50, 3)), rng, 150, pull=pull)
    assert np.allclose(population, [0.4, 0.5, 1], atol=0.01) and population.max() <= 1


def test_donors_differ_from_each_other_and_from_their_target():
    donors = _three_others(np.random.default_rng(0), 200, 4)
    with_target = np.concatenate([donors, np.broadcast_to(np.arange(4), (200, 1, 4))], axis=1)
    assert (np.sort(with_target, axis=1) == np.arange(4)[:, None]).all()
