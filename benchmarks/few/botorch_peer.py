"""BoTorch, set up as its tutorials do, with the context and the time as inputs that it cannot set.

Each result has a SingleTaskGP on the latest 200 rows. Trials come from qLogNEI in pairs, or from
qLogNEHVI in fours, chosen one after another. Once evaluations fail, one more GP models where, as a
further constraint. Integers and choices go through BoTorch's optimizer for mixed spaces.
"""

import warnings
from contextlib import suppress
from functools import partial

import numpy as np
import torch
from botorch.acquisition.logei import qLogNoisyExpectedImprovement
from botorch.acquisition.multi_objective.logei import qLogNoisyExpectedHypervolumeImprovement
from botorch.acquisition.multi_objective.objective import WeightedMCMultiOutputObjective
from botorch.acquisition.objective import GenericMCObjective
from botorch.exceptions import ModelFittingError
from botorch.fit import fit_gpytorch_mll
from botorch.models import ModelListGP, SingleTaskGP
from botorch.models.transforms.input import NumericToCategoricalEncoding
from botorch.models.utils.gpytorch_modules import get_covar_module_with_dim_scaled_prior
from botorch.optim import optimize_acqf
from botorch.optim.optimize_mixed import optimize_acqf_mixed_alternating
from botorch.sampling import SobolQMCNormalSampler
from gpytorch.mlls import ExactMarginalLogLikelihood

from driftopt.core.dominance import non_dominated
from driftopt.core.points import Points
from few.search import search, thinned
from few.truth import MOST_POINTS

WINDOW = 200
RESTARTS, RAW_SAMPLES, MC_SAMPLES = 4, 128, 64

torch.set_num_threads(1)


def run(plant, seed):
    warnings.simplefilter("ignore")  # of jitter added and of line searches cut short
    torch.manual_seed(seed)
    peer = Peer(plant, seed)
    for k in plant:
        if k == 0:
            peer.measure(peer.sobol(plant.remaining // 4 * 2))
        while plant.remaining:
            peer.measure(peer.trials(min(plant.remaining, 2 if plant.objectives == 1 else 4)))
        yield peer.recommended()


class Peer:
    def __init__(self, plant, seed):
        self.plant, self.space, self.m = plant, plant.space, plant.objectives
        self.rng = np.random.default_rng(seed)
        self.engine = torch.quasirandom.SobolEngine(len(self.space), scramble=True, seed=seed)
        # The context and the time of each environment, scaled to their ranges over the run.
        given = np.column_stack([plant.contexts, np.arange(len(plant.budgets))])
        self.given = (given - given.min(axis=0)) / np.ptp(given, axis=0).clip(1e-12)
        self.X = np.zeros((0, len(self.space)))
        self.Z = self.inputs(self.X)
        self.Y = np.zeros((0, self.m + plant.constraints))
        self.model, self.fits = None, {}

    def sobol(self, rows):
        return self.space.from_unit(self.engine.draw(rows, dtype=torch.float64).numpy())

    def inputs(self, X):
        """Settings in the unit cube, but choices as indices, then the present context and time."""
        U = np.where(self.space.choice, X, self.space.to_unit(X))
        return torch.tensor(np.hstack([U, np.tile(self.given[self.plant.k], (len(X), 1))]))

    def measure(self, X):
        self.X = np.vstack([self.X, X])[-WINDOW:]
        self.Z = torch.cat([self.Z, self.inputs(X)])[-WINDOW:]
        self.Y = np.vstack([self.Y, np.hstack(self.plant.measure(X))])[-WINDOW:]
        self.ok = np.isfinite(self.Y).all(axis=1)
        self.model = self.fitted() if self.ok.sum() > 1 else None

    def fitted(self):
        if self.ok.all():  # one batch of independent GPs is quicker than a list of them
            return self.gp("all", self.Z, self.Y)
        models = [self.gp(i, self.Z[self.ok], y[:, None]) for i, y in enumerate(self.Y[self.ok].T)]
        failure = self.gp("failure", self.Z, np.where(self.ok, -1.0, 1.0)[:, None])
        return ModelListGP(*models, failure)

    def gp(self, role, Z, Y):
        """Fitted from scratch once in each environment, and then from where that fit ended."""
        encoding = None
        if levels := {i: len(each) for i, each in self.levels(self.space.choice).items()}:
            one_hot = torch.nn.functional.one_hot
            encoders = {i: partial(one_hot, num_classes=count) for i, count in levels.items()}
            encoding = NumericToCategoricalEncoding(Z.shape[1], levels, encoders)
        # The kernel's size and its prior follow from the number of columns after encoding.
        columns = Z.shape[1] + sum(levels.values()) - len(levels)
        batch = torch.Size([Y.shape[1]] if Y.shape[1] > 1 else [])
        kernel = get_covar_module_with_dim_scaled_prior(columns, batch)
        model = SingleTaskGP(Z, torch.tensor(Y), covar_module=kernel, input_transform=encoding)
        k, earlier = self.fits.get(role, (None, {}))
        if k == self.plant.k > 0:
            model.load_state_dict(earlier, strict=False)
        with suppress(ModelFittingError):  # the starting values then stand
            fit_gpytorch_mll(ExactMarginalLogLikelihood(model.likelihood, model))
        self.fits[role] = self.plant.k, dict(model.named_parameters())
        return model.eval()

    def levels(self, mask):
        """The inputs that each of the masked variables can take."""
        levels = {}
        for i in np.flatnonzero(mask).tolist():
            values = np.arange(self.space.lower[i], self.space.upper[i] + 1)
            levels[i] = self.inputs(np.tile(values[:, None], len(self.space)))[:, i].tolist()
        return levels

    def acquisition(self):
        baseline = self.inputs(np.unique(self.X[self.ok], axis=0))
        # BoTorch softens a constraint over 0.001 of its unit, so the units must be alike.
        sizes = np.append(self.Y[self.ok].std(axis=0).clip(1e-12), 1.0)
        limits = [
            lambda Y, i=i: Y[..., i] / sizes[i] for i in range(self.m, self.model.num_outputs)
        ]
        shared = {
            "X_baseline": baseline,
            "sampler": SobolQMCNormalSampler(torch.Size([MC_SAMPLES])),
            "constraints": limits or None,
            "prune_baseline": True,
        }
        if self.m == 1:
            gain = GenericMCObjective(lambda Y, X=None: -Y[..., 0] / sizes[0])
            return qLogNoisyExpectedImprovement(self.model, objective=gain, **shared)
        F, G = self.predicted(self.X[self.ok])
        front = non_dominated(Points.measured(F, F, G)).F
        width = np.ptp(front if len(front) > self.m else F, axis=0)
        corner = -(front.max(axis=0) + 0.1 * width) / sizes[: self.m]
        gains = WeightedMCMultiOutputObjective(
            torch.tensor(-1 / sizes[: self.m]), outcomes=list(range(self.m))
        )
        return qLogNoisyExpectedHypervolumeImprovement(
            self.model, corner.tolist(), objective=gains, **shared
        )

    def trials(self, rows):
        if self.model is None:
            return self.sobol(rows)
        space, n = self.space, len(self.space)
        bounds = self.inputs(np.array([space.lower, space.upper]))
        bounds[0, n:], bounds[1, n:] = 0, 1
        shared = {
            "q": rows,
            "num_restarts": RESTARTS,
            "raw_samples": RAW_SAMPLES,
            "fixed_features": dict(enumerate(self.given[self.plant.k].tolist(), n)),
        }
        if space.discrete.any():
            Z, _ = optimize_acqf_mixed_alternating(
                self.acquisition(),
                bounds,
                discrete_dims=self.levels(space.integer),
                cat_dims=self.levels(space.choice),
                **shared,
            )
        else:
            Z, _ = optimize_acqf(
                self.acquisition(),
                bounds,
                options={"maxiter": 100},
                sequential=self.m > 1,
                **shared,
            )
        U = Z[:, :n].detach().numpy()
        return np.where(space.choice, U.round(), space.from_unit(U))

    def predicted(self, X):
        """The posterior means of F, and those of G plus one deviation."""
        with torch.no_grad():
            posterior = self.model.posterior(self.inputs(X)[:, None])
            mean, deviation = posterior.mean[:, 0].numpy(), posterior.variance[:, 0].sqrt().numpy()
        return mean[:, : self.m], (mean + deviation)[:, self.m :]

    def recommended(self):
        if self.model is None:
            return self.X[:0]
        starts = np.vstack([self.X, self.sobol(512)])
        X = search(self.predicted, self.space, starts, self.rng, 6 if self.m == 1 else 20, 100)
        return X[thinned(self.predicted(X)[0], MOST_POINTS)]
