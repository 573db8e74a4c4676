"""A batch of trials for one request."""

from collections.abc import Callable

import numpy as np

from driftopt.advising.advice import Trial
from driftopt.advising.auto.surrogate import DriftingProcess
from driftopt.advising.request import Request
from driftopt.core.errors import check_number
from driftopt.core.sampling import latin_hypercube


def plan_trials(
    request: Request,
    rows: int,
    next_chunk: bool,
    fitted: Callable[[], DriftingProcess],
    rng: np.random.Generator,
) -> list[Trial]:
    rows = check_number("The number of trials", rows, 1, 200, whole=True)
    record, X = request.record, request.candidates
    if X is None:
        X = request.allowed(request.settings(latin_hypercube(rng, rows, len(record.space))))
    trials = [Trial(record.decode(record.space.names, x)) for x in rng.permutation(X)[:rows]]
    known = ~np.isnan(request.context)
    context = record.decode(np.array(record.context)[known].tolist(), request.context[known])
    for trial in trials:
        trial.purpose, trial.context = "Covers the range.", dict(context)
        trial.predicted, trial.limit_probability = {}, {}
    return trials
