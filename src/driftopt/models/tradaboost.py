"""TrAdaBoost.R2 (Pardoe and Stone 2010), with the equation numbers of Wang et al. 2019."""

import math
from collections.abc import Callable

import numpy as np

from driftopt.core.arrays import Array

# Fits with the given weights, and predicts both the training rows and the rows of interest.
Learner = Callable[[Array], tuple[Array, Array]]


def boost(learn: Learner, y: Array, sources: int, rounds: int) -> Array:
    """The strong hypothesis at the rows of interest. The first `sources` rows are the source."""
    weights = np.full(len(y), 1 / len(y))
    predictions, votes = [], []
    for _ in range(rounds):
        # An SVR multiplies C by the weight, so weights that sum to 1 would flatten the model.
        fitted, predicted = learn(weights * len(y))
        errors = np.abs(y - fitted)  # the paper omits the absolute value in Eq. 5
        if not errors.any():
            return predicted
        weights, beta = reweight(weights, errors, sources, rounds)
        predictions.append(predicted)
        votes.append(math.log(1 / beta))
    last = math.ceil(rounds / 2)
    return weighted_median(np.array(predictions[-last:]), np.array(votes[-last:]))


def reweight(weights: Array, errors: Array, sources: int, rounds: int) -> tuple[Array, float]:
    """The next round's weights, and this round's beta."""
    adjusted = errors / errors.max()  # Eq. 4 and 5
    loss = float(adjusted[sources:] @ weights[sources:])  # Eq. 6
    loss = min(max(loss, 1e-10), 0.499)  # not in the paper: keeps ln(1/beta) positive and finite
    beta = loss / (1 - loss)
    source_beta = 1 / (1 + math.sqrt(2 * math.log(max(sources, 1)) / rounds))
    factors = np.concatenate([source_beta ** adjusted[:sources], beta ** -adjusted[sources:]])
    weights = weights * factors  # Eq. 7
    return weights / weights.sum(), beta


def weighted_median(predictions: Array, votes: Array) -> Array:
    """For each column, the lowest prediction that has half of the votes at or below it."""
    order = predictions.argsort(axis=0)
    place = (votes[order].cumsum(axis=0) < votes.sum() / 2).sum(axis=0)
    columns = np.arange(predictions.shape[1])
    return predictions[order[place, columns], columns]
