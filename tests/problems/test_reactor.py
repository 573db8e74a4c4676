import pickle

import numpy as np
import pytest

from driftopt import problems


def test_reference_values():
    reactor = problems.get("reactor")
    F, G = reactor.evaluate([[5, 85]], 3)
    assert F.item() == pytest.approx(-79.35446, abs=1e-5)
    np.testing.assert_allclose(G[0], [0.005081, 0.017649], atol=1e-6)
    optima = [reactor.front(k).item() for k in range(4)]
    np.testing.assert_allclose(optima, [-75.811, -69.331, -68.533, -64.560], atol=1e-3)
    assert reactor.context_of(0, 0) == {"feed_a": 1.8275}


@pytest.mark.parametrize("k", [*range(24), 99, 950])
def test_the_optimum_is_feasible_and_beats_a_grid(k):
    reactor = problems.get("reactor")
    side = np.linspace(0, 1, 60)
    grid = np.dstack(np.meshgrid(side, side)).reshape(-1, 2)
    F, G = reactor.exact(reactor.space.from_unit(grid), k)
    assert (reactor.exact(reactor.pareto_set(k), k)[1] <= 0).all()
    assert reactor.front(k).item() <= F[(G <= 0).all(axis=1)].min() + 1e-6
    assert k > 23 or (reactor.exact([[6.3, 82]], k)[1] < 0).all()


def test_repeats_differ_by_the_stated_noise():
    reactor, X = problems.get("reactor:noisy=true"), np.tile([5.0, 85.0], (2000, 1))
    errors = np.hstack(reactor.evaluate(X, 3)) - np.hstack(reactor.exact(X, 3))
    np.testing.assert_allclose(errors.std(axis=0), [1.285, 0.000628, 0.000968], rtol=0.06)
    assert reactor.evaluate(X[:1], 3)[0] != reactor.evaluate(X[:1], 3)[0]


def test_noise_follows_the_seed_and_not_the_order_or_the_process():
    reactor, other = (problems.get("reactor", noisy=True, seed=seed) for seed in (1, 2))
    X = reactor.space.from_unit(np.random.default_rng(0).random((6, 2)))
    F = reactor.evaluate(X, 2)[0]
    copy = pickle.loads(pickle.dumps(reactor))
    assert np.array_equal(F[::-1], np.vstack([copy.evaluate([x], 2)[0] for x in X[::-1]]))
    assert (other.evaluate(X, 2)[0] != F).all()
