import numpy as np
import pytest

from driftopt.running.loss import front_loss, point_losses


def test_a_points_loss_by_hand():
    F, G = np.array([[[14], [14], [8], [8], [np.nan]], [[-1], [1], [-1], [1], [np.nan]]])
    assert point_losses(F, G, 10, np.array([4, 6])).tolist() == [1, 1.5, -0.5, 0.5, 1]


def test_a_fronts_loss_counts_feasible_points_only():
    best = np.array([[0.0, 20], [2, 0]])
    assert front_loss(best, np.zeros((2, 1)), best) == 0
    assert front_loss(best, np.array([[0], [1]]), best) == pytest.approx(1 - 0.11 / 0.21)
    assert front_loss(best, np.ones((2, 1)), best) == 1
