"""The cited methods' own logic, on values worked by hand."""

import subprocess
import sys
from contextlib import suppress

import numpy as np
import pytest

import driftopt
from driftopt import InputError, Space, Tracker
from driftopt.core.objectives import Objectives
from driftopt.core.parts import Task
from driftopt.core.points import Points
from driftopt.data.roles import Roles
from driftopt.optimizers import OPTIMIZERS
from driftopt.tracking import (
    DCOEA,
    ISVM,
    KGB,
    MDP,
    PPS,
    Announced,
    Change,
    GuidedStep,
    Kalman,
    Memory,
    TrDMOEA,
    recipe,
)
from driftopt.tracking.dcoea import sharing
from driftopt.tracking.responses import isvm, kgb, mdp, pps, sgea, tr_dmoea
from driftopt.tracking.transform import Transform

SPACE = Space.box([0] * 3, [1] * 3)


def valley(X, at=0.5):
    """The Pareto set is every x1, with the other variables equal to `at`."""
    gap = 4 * ((X[:, 1:] - at) ** 2).sum(axis=1)
    return Points.measured(X, np.column_stack([X[:, 0] + gap, 1 - X[:, 0] + gap]))


def line(at, size=20):
    return valley(np.column_stack([np.linspace(0, 1, size), np.full(size, at)]), at)


def attached(part, population=20, n=2):
    part.attach(Task(n, 2, population), np.random.SeedSequence(0))
    return part


def finish(steps, evaluate):
    """The generator's result, and the batches that it asked for."""
    batches = []
    try:
        while True:
            batches.append(steps.send(evaluate(batches[-1]) if batches else None))
    except StopIteration as end:
        return end.value, batches


def respond(response, population, at=0.5):
    change = Change(population, population[:0], population[:0], Announced())
    return finish(response.respond(change), lambda X: valley(X, at))


def test_pps_fits_without_an_intercept():
    # For 1, 2, 3: a = (2 + 6) / (1 + 4) = 1.6, with residuals 0.4 and -0.2.
    predicted, variance = pps.forecast(np.array([[1.0, 7], [2, 7], [3, 7]]), 1)
    np.testing.assert_allclose(predicted, [4.8, 7])
    np.testing.assert_allclose(variance, [0.1, 0], atol=1e-12)


def test_pps_restarts_half_five_times_and_then_forecasts():
    response = attached(PPS())
    for at in (0.1, 0.2, 0.3, 0.4, 0.5):
        assert (respond(response, line(at))[0].X[:, 1] == at).sum() == 10
    np.testing.assert_allclose(respond(response, line(0.6))[0].X, line(0.7).X, atol=1e-9)


def test_pps_keeps_the_centre_when_the_forecast_leaves_the_box():
    response = attached(PPS(order=1))
    respond(response, line(0.4))
    np.testing.assert_allclose(respond(response, line(0.8))[0].X, line(0.8).X, atol=1e-9)


def test_pps_forecasts_about_the_problems_own_zero():
    roles = Roles(Space.box([0, -1], [1, 1]), Objectives.parse(2), None, None)
    response, frame = PPS(order=1), Transform(roles, 0, 20, None, 0.9)
    response.attach(frame.task, np.random.SeedSequence(0))
    respond(response, line(0.55))  # 0.1 and then 0.2 in the user's units, so 0.4 comes next
    np.testing.assert_allclose(respond(response, line(0.6))[0].X, line(0.7).X, atol=1e-9)


def test_sgea_keeps_the_extremes_and_then_the_farthest():
    points = valley(np.array([[x, 0.5] for x in (0.1, 0.45, 1, 0, 0.8, np.nan)]))
    assert sgea.spread_first(points, 4).tolist() == [2, 3, 1, 4, 0, 5]


def test_sgea_moves_the_rest_by_the_centres_step_towards_the_better_half():
    response = attached(GuidedStep(), 400)
    X = np.column_stack([np.full(400, 0.5), np.linspace(0.4, 0.5, 400)])
    respond(response, line(0.3, 400))
    moved = respond(response, valley(X, 0.5), at=0.0)[0].X - X  # the centre went from 0.3 to 0.5
    moved = moved[moved.any(axis=1)]
    assert len(moved) == 200
    np.testing.assert_allclose(moved.mean(axis=0), [0, -0.2], atol=0.015)
    np.testing.assert_allclose(moved.std(axis=0), 0.2 / 8**0.5, rtol=0.15)


def test_sgea_asks_for_one_row_at_a_time_and_probes_a_tenth():
    tracker, sizes = Tracker(SPACE, 2, method="sgea", population=20, seed=1), []
    while tracker.generations < 2:
        sizes.append(len(X := tracker.ask()))
        tracker.tell(X, valley(X).F)
    assert sizes == [20] + [1] * 22


def test_kalman_filter_by_hand():
    # After the first change P = [[2.04, 1], [1, 1.04]], so the gain is (2.04, 1) / 2.05.
    response = attached(Kalman())
    np.testing.assert_allclose(respond(response, line(0.2))[0].X, line(0.2).X)
    predicted = respond(response, line(0.3))[0].X
    np.testing.assert_allclose(predicted, line(0.2 + 0.1 * 3.04 / 2.05).X)


def test_kalman_scoring_favours_the_kind_that_started_nearer():
    response = attached(Kalman(scoring=True, states=3))
    starts = respond(response, line(0.2))[0].X
    respond(response, valley(starts + np.where(response.predicted, 0.01, 0.03)[:, None]))
    assert response.chance == pytest.approx(0.75)


def test_mdp_severity_and_representatives():
    old = line(0.5, 11)
    after = Points.measured(old.X[:2], old.F[:2] + [[0.1, -0.3], [np.nan, 0]])
    assert mdp.severity(old, old[:2], after) == pytest.approx(0.2)
    front = valley(np.array([[x, 0.5] for x in (0, 0.1, 0.7, 0.2, 1)]))
    np.testing.assert_allclose(mdp.representatives(front, 4)[:, 0], [0.4, 0, 1, 0.7])


def test_mdp_repeats_the_last_move_and_probes_an_announced_change():
    response = attached(MDP(), 200)
    respond(response, line(0.3, 200), at=0.3)
    points, batches = respond(response, line(0.4, 200), at=0.4)
    assert list(map(len, batches)) == [20, 200]
    assert points.X[:, 1].mean() == pytest.approx(0.5, abs=0.01)


def test_memory_brings_back_an_earlier_front():
    response = attached(Memory(remembered=3))
    respond(response, line(0.2))
    points = respond(response, line(0.8), at=0.2)[0]
    assert len(points) == 23
    np.testing.assert_allclose(np.sort(points.F[20:, 0]), [0, 0.5, 1], atol=0.2)
    np.testing.assert_allclose(points.F[20:].sum(axis=1), 1)


def test_kgb_merges_by_the_mean_of_all_points():
    # 0, 1 and 2 are one cluster. With 4 its centroid is 1.75, nearer to -3 than 7 is to 12.
    X = np.array([[0.0], [1], [2], [4], [-3], [7.5], [12.5]])
    labels, means = kgb.merge(X, np.array([5, 5, 5, 6, 7, 8, 9]), 3)
    assert labels.tolist() == [0, 0, 0, 0, 0, 1, 2]
    np.testing.assert_allclose(means[:, 0], [0.8, 7.5, 12.5])


def test_kgb_samples_where_remembered_points_are_good_again():
    response, rng = attached(KGB(), 40), np.random.default_rng(0)
    for at in (0.2, 0.8):
        X = line(at, 40).X + rng.normal(0, [0, 0.01], (40, 2))
        points = respond(response, valley(X, at), at=0.2)[0]
    assert len(points) == 40
    assert points.X[13:, 1].max() < 0.55  # the classes meet halfway


def test_smote_stays_between_near_neighbours():
    X = np.concatenate([np.linspace(0, 0.1, 6), np.linspace(0.9, 1, 6)])[:, None]
    points = isvm.smote(np.random.default_rng(0), X, 5)
    assert len(np.unique(points)) == 72
    assert (np.abs(points - 0.5) >= 0.4 - 1e-12).all()


def test_isvm_keeps_a_quarter_and_draws_the_rest_near_the_old_set():
    old = line(0.2, 40)
    X = respond(attached(ISVM(C=32), 40), old)[0].X
    assert (old.X == X).all(axis=1).sum() == 10
    assert np.abs(X[:, 1] - 0.2).max() < 0.25


def test_transfer_components_equal_the_formula_as_printed():
    old, new = np.random.default_rng(0).random((2, 6, 2)) + [[[0]], [[0.5]]]
    Y, e = np.vstack([old, new]), np.repeat([1 / 6, -1 / 6], 6)
    K = np.exp(-((Y[:, None] - Y) ** 2).sum(axis=2))
    left = K @ np.outer(e, e) @ K + 0.5 * np.eye(12)
    values, vectors = np.linalg.eig(np.linalg.inv(left) @ K @ (np.eye(12) - 1 / 12) @ K)
    expected = K @ vectors[:, np.argsort(values.real)[-3:]].real
    embed = tr_dmoea.transfer_components(old, new, 3, 0.5)
    np.testing.assert_allclose(np.abs(embed(Y)), np.abs(expected), atol=1e-8)


def test_tr_dmoea_descends_to_the_moved_set_within_its_cap():
    response = attached(TrDMOEA())
    response.begin(valley(np.random.default_rng(1).random((20, 2)), 0.4))
    points, batches = respond(response, line(0.4), at=0.6)
    assert sum(map(len, batches)) <= 20 + 20 * 20 * 3
    assert np.median(np.abs(points.X[:, 1] - 0.6)) < 0.08  # uniform points: 0.25


def test_tr_dmoea_delivers_and_notices_changes_while_its_response_lasts():
    result = driftopt.track("FDA1", "tr-dmoea", 1, 20, changes=4, first=1000, length=200)
    assert [each.generations for each in result.environments[2:]] == [0, 0, 0]
    assert result.tracker.changes == 4
    assert all(map(len, result.fronts))


def test_dcoea_drops_the_highest_niche_count():
    F = np.array([[x, 1 - x] for x in (0, 0.1, 0.2, 0.6, 1)])
    expected = [1, 1 - 0.2 * 2**0.5, 1 - 0.4 * 2**0.5, 0, 0]  # sigma = 2 / 4
    np.testing.assert_allclose(sharing(F[:1] * [1, 50], F * [1, 50], 4)[0], expected)
    method = attached(DCOEA(), 4)
    method.absorb(Points.measured(F, F))
    assert method.archive.F[:, 0].tolist() == [0, 0.2, 0.6, 1]


def test_dcoea_competes_after_a_change_and_then_recalls_its_memory():
    method = attached(DCOEA(remembered=4), n=3)
    finish(method.start(method.task.unmeasured()), valley)
    # The start alone may leave fewer points than are remembered.
    method.absorb(valley(np.linspace([0, 0.5, 0.5], [1, 0.5, 0.5], 20)))
    extremes = method.archive.X[method.archive.F.argmin(axis=0)]
    with suppress(StopIteration):
        next(method.respond(announced=True))
    assert len(method.archive) == 0
    pools = finish(method.step(), valley)[1]
    assert [len(each) for each in pools] == [10, 10, 10]
    assert sorted((pools[0][3:, 0] * 7).astype(int)) == list(range(7))  # a Latin hypercube
    recalled = finish(method.step(), valley)[1][1]
    assert len(recalled) == 4
    np.testing.assert_array_equal(recalled[:2], extremes)


@pytest.mark.parametrize(
    ("response", "store", "bound"),
    [
        (PPS(history=8), "centres", 8),
        (Memory(capacity=30), "store", 30),
        (KGB(capacity=50), "memory", 50),
        (ISVM(capacity=60, C=1), "support", 60),
    ],
)
def test_what_a_response_remembers_is_bounded(response, store, bound):
    attached(response)
    for at in np.linspace(0.1, 0.9, 12):
        respond(response, line(at))
    assert len(getattr(response, store)) == bound


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
@pytest.mark.parametrize("name", ["pps", "sgea", "mdp", "tr-dmoea", "isvm", "kgb", "memory"])
def test_a_response_runs_over_any_optimizer(name, optimizer):
    small = {"isvm": {"C": 1}, "tr-dmoea": {"rounds": 2}}.get(name, {})
    method = recipe(name, optimizer=optimizer, **small)
    clock = {"clock": "generations", "changes": 7, "first": 3, "length": 2}
    result = driftopt.track("FDA4", method, 1, 12, **clock)  # MOEA/D has 15 weights here
    assert result.tracker.changes == 7
    assert result.migd < 2


def test_what_a_method_cannot_do_is_refused():
    with pytest.raises(InputError, match="needs the optimizer moead-de"):
        recipe("kalman", optimizer="nsga2")
    with pytest.raises(InputError, match="at most 2,000, not 2,001"):
        Tracker(SPACE, 2, method="sgea", population=2001)
    with pytest.raises(InputError, match="twice its order"):
        Tracker(SPACE, 2, method=recipe("pps", history=5))


def test_importing_the_methods_loads_no_heavy_library():
    code = "import sys, driftopt.tracking; print({'scipy', 'sklearn', 'numba'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
