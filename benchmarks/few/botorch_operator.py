"""BoTorch under steps: a safe lower confidence bound, the usual rule for a loss over all rows.

The models are those of `botorch_peer`, refitted after every row. Each row has the least bound among
the points within a step that meet all constraints with probability 0.9, or else is the safest.
"""

import warnings

import numpy as np
import torch
from scipy.special import log_ndtr

from few.botorch_peer import Peer

CONFIDENCE = 0.9
OPENING = 3  # short random steps, before which a model has no scale
CANDIDATES = 256
RADII = (1.0, 0.4, 0.15, 0.05)  # in steps, of the rounds that close in on the best point


def run(plant, seed, deviations):
    warnings.simplefilter("ignore")  # of jitter added and of line searches cut short
    torch.manual_seed(seed)
    peer = Peer(plant, seed)
    for _ in plant:
        while plant.remaining:
            peer.measure(_next(peer, deviations) if len(peer.X) else plant.start[None])


def _next(peer, deviations):
    plant, space, x = peer.plant, peer.space, peer.X[-1]
    steps = np.where(space.choice, space.upper, plant.steps)
    lower, upper = np.maximum(x - steps, space.lower), np.minimum(x + steps, space.upper)

    def around(centre, radius):
        moves = radius * steps * peer.rng.uniform(-1.3, 1.3, (CANDIDATES, len(x)))
        X = np.where(space.discrete, np.round(centre + moves), centre + moves)
        return np.vstack([centre, X]).clip(lower, upper)

    if peer.model is None or len(peer.X) <= OPENING:
        return around(plant.start, 0.3)[-1:]
    for radius in RADII * (1 + len(x) // 4):
        X = around(x, radius)
        with torch.no_grad():
            posterior = peer.model.posterior(peer.inputs(X))
        mean, deviation = posterior.mean.numpy(), posterior.variance.sqrt().numpy()
        risk = np.maximum(np.log(CONFIDENCE) - log_ndtr(-mean / deviation)[:, 1:].sum(axis=1), 0)
        x = X[np.lexsort((mean[:, 0] - deviations * deviation[:, 0], risk))[0]]
    return x[None]
