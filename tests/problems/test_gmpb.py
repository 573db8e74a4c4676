import json

import numpy as np
import pytest

from driftopt import InputError, problems, track
from driftopt.problems import gmpb, gmpb_loops
from driftopt.problems.benchmark import Chain


def plain_values(peaks, X):
    y = np.einsum("kji,rki->rkj", peaks.rotations, X[:, None] - peaks.centres)
    log = np.log(np.where(y == 0, 1, abs(y)))
    eta = peaks.frequencies.T[:, :, None]
    a, b = np.where(y > 0, eta[0], eta[2]), np.where(y > 0, eta[1], eta[3])
    z = abs(y) * np.exp(peaks.roughness[:, None] * (np.sin(a * log) + np.sin(b * log)))
    return (peaks.heights - np.sqrt((peaks.widths * z**2).sum(axis=2))).max(axis=1)


def test_values_match_the_reference(shared):
    case = json.loads((shared / "reference" / "peaks-values.json").read_text())
    keys = ("centre", "height", "width", "tau", "eta", "tau", "R")  # the angle plays no part
    problem = problems.get("GMPB", n_peaks=3)
    problem._states = Chain(gmpb.Landscape(*(np.array(case[key], float) for key in keys)), None)
    np.testing.assert_allclose(problem.evaluate(case["x"], 0)[:, 0], case["f"], rtol=1e-9)


@pytest.mark.parametrize("name", ["GMPB5", "GMPB10", "GMPB:n_variables=1", "MPB"])
def test_skipping_peaks_changes_no_value(name):
    problem, rng = problems.get(name, seed=2), np.random.default_rng(0)
    peaks = problem.peaks(0.3)
    X = peaks.centres[rng.integers(problem.n_peaks, size=600)]
    X = X + rng.standard_normal(X.shape) * 10 ** rng.uniform(-3, 2, (600, 1))
    if name == "MPB":
        distances = np.linalg.norm(X[:, None] - peaks.centres, axis=2)
        expected = (peaks.heights - peaks.widths * distances).max(axis=1)
    else:
        expected = plain_values(peaks, X)
    np.testing.assert_allclose(problem.evaluate(X, 0.3)[:, 0], expected, rtol=1e-7, atol=1e-7)
    assert np.isnan(problem.evaluate(X[:1] * np.nan, 0.3)).all()


def test_a_rotation_is_the_product_of_its_planes_in_their_order():
    base = np.linalg.qr(np.random.default_rng(0).random((1, 3, 3)))[0].copy()
    planes, order, expected = np.array([[0, 1], [0, 2], [1, 2]]), [2, 0, 1], base[0]
    for i, j in planes[order]:
        P = np.eye(3)
        P[i, i], P[j, j], P[i, j], P[j, i] = np.cos(0.7), np.cos(0.7), np.sin(0.7), -np.sin(0.7)
        expected = expected @ P
    turned = gmpb_loops.turned(base, np.array([0.7]), planes, np.array([order]))
    np.testing.assert_allclose(turned[0], expected, atol=1e-12)


def test_a_change_takes_steps_of_the_stated_size_within_the_ranges():
    problem = problems.get("GMPB12", n_peaks=1000)
    old, new = problem.peaks(0), problem.peaks(0.1)
    inside = (abs(old.centres) < 45).all(axis=1)
    np.testing.assert_allclose(np.linalg.norm(new.centres - old.centres, axis=1)[inside], 5)
    assert abs(new.centres).max() <= 50
    traits = {
        "heights": (30, 70, 7),
        "widths": (1, 12, 1),
        "roughness": (0.1, 1, 0.2),
        "frequencies": (0, 50, 10),
        "angles": (-np.pi, np.pi, np.pi / 9),
    }
    for name, (low, high, step) in traits.items():
        before, after = getattr(old, name), getattr(new, name)
        assert low < after.min() < low + step and high - step < after.max() < high
        central = abs(before - (low + high) / 2) < (high - low) / 4  # seldom reflected
        assert (after - before)[central].std() == pytest.approx(step, rel=0.2)


def test_the_instances_have_the_competitions_settings():
    built = [problems.get(f"GMPB{k}") for k in range(1, 13)]
    assert [each.n_peaks for each in built] == [5, 10, 25, 50, 100] + [10] * 7
    assert [len(each.space) for each in built] == [5] * 8 + [10, 20, 5, 5]
    assert [each.shift for each in built] == [1] * 10 + [2, 5]
    lengths = [5000] * 5 + [2500, 1000, 500] + [5000] * 4
    for each, length in zip(built, lengths, strict=True):
        assert [each.schedule[key] for key in ("changes", "first", "length")] == [99, *[length] * 2]
    with pytest.raises(InputError, match="shift must be at most 100"):
        problems.get("GMPB:shift=101")


def test_changes_are_announced_unless_told_otherwise():
    def alarms(**options):
        run = track("MPB:length=3", "dnsga2-a", 1, 8, changes=1, predict=False, **options)
        return run.tracker.changes

    assert (alarms(), alarms(announce=False)) == (1, 0)


@pytest.mark.parametrize("name", ["MPB", "GMPB"])
def test_a_method_with_the_same_seed_does_not_draw_the_centres(name):
    result = track(name, "dnsga2-a", 1, changes=0, first=100, predict=False)
    assert result.error_before_change > 1e-6
