import numpy as np
import pytest

from driftopt.problems.plants import DRIFTS, Plant


@pytest.mark.parametrize("drift", DRIFTS)
def test_the_optimum_is_best_and_moves_as_told(drift):
    plant, context = Plant(3, drift=drift, context=1), {"ambient": 20.0}
    best = plant.optimum(context, 25)
    assert plant.regret(best, context, 25) == pytest.approx(0, abs=1e-9)
    assert plant.regret(plant.chunk(25), context, 25).min() > 0
    assert (best == plant.optimum(context, 0)) == (drift == "none")
    assert best != plant.optimum({"ambient": 0.0}, 25)


def test_a_chunk_depends_on_the_seed_alone_and_carries_the_stated_noise():
    plant, other = (Plant(5, rows=2000, outliers=0) for _ in range(2))
    other.chunk(9)
    log = plant.chunk(4)
    assert all(np.array_equal(log[name], other.chunk(4)[name]) for name in log)
    noise = log["cost"] - plant.truth(log, log, 4)["cost"]
    assert noise.std() == pytest.approx(plant.deviation, rel=0.05)
